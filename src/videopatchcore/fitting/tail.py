"""A long fit's threshold, from the highest peaks of all its footage."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..engine.fusion import Fusion
from ..model.state import Calibration, Moment, State
from .threshold import FOLDS, LISTED_MOMENTS, leading, peaks_apart
from .trial import Peak

MARGIN = 1.1
# Peaks this near are one occasion, such as getting up. It is never more than this share of the footage.
OCCASION_S = 900.0
OCCASION_SHARE = 0.02
DAY_S = 86_400
# What happens once a day looks new when its own hours are held out, but will be known tomorrow.
ROUTINES = 2
# Where the footage is too short to leave any occasion above the threshold: how far one may lift it above the next.
ALONE = 1.3


def calibrate_tail(state: State, peaks: Sequence[Peak], seen_s: float | None) -> Calibration:
    """`peaks` were measured with the state's scales, whose thresholds this can only raise.

    With `seen_s`, they are from a sample of that much footage, which has its oddest moments.
    """
    fusion = Fusion(state.signals, state.scoring)
    levels, seconds = np.array([peak.levels for peak in peaks]), np.array([peak.seconds for peak in peaks])
    if seen_s:
        seconds *= seen_s / seconds.sum()
    factors, alarms = _factors(state, levels, seconds), 0
    for fold in np.array_split(np.arange(len(peaks)), FOLDS) if len(peaks) >= FOLDS else []:
        theirs = _factors(state, np.delete(levels, fold, axis=0), np.delete(seconds, fold))
        alarms += int(np.count_nonzero(fusion.scores(levels[fold] / theirs).max(axis=1) >= 1))

    highest, moments = levels[:, 0] / factors, []
    for number in _occasions(scores := fusion.oddness(highest), seconds, LISTED_MOMENTS):
        cause = leading(state.signals, highest[number])
        moments.append(Moment(peaks[number].source, peaks[number].time_s, float(scores[number]), cause))
    scales = {
        name: replace(scale, gain=scale.gain / float(factor))
        for (name, scale), factor in zip(state.calibration.scales.items(), factors, strict=True)
    }
    return Calibration(scales, float(seconds.sum()), alarms, moments)


def _factors(state: State, levels: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """By which each signal's threshold has to rise."""
    fusion, factors = Fusion(state.signals, state.scoring), np.ones(len(state.signals))
    for column in np.flatnonzero(~fusion.faults):
        # The terms of a sum have their weights, and one threshold.
        values = fusion.oddness(levels) if state.scoring.power == 1 else levels[..., column]
        factors[column] = max(1, MARGIN * _reach(values.max(axis=1), seconds))
    return factors


def _reach(values: np.ndarray, seconds: np.ndarray) -> float:
    """What tomorrow should exceed about once. It is the mean of a few ranks, since any one of them is chance."""
    days = seconds.sum() / DAY_S
    above = round(min((1 + ROUTINES) * days, days + ROUTINES))
    ranked = values[_occasions(values, seconds, 2 * above + 2)]
    return float(ranked[above : 2 * above + 1].mean() if above else min(ranked[0], ALONE * ranked[-1]))


def _occasions(values: np.ndarray, seconds: np.ndarray, count: int) -> list[int]:
    apart_s = min(OCCASION_S, OCCASION_SHARE * seconds.sum())
    return list(itertools.islice(peaks_apart(values, np.cumsum(seconds), apart_s), count))
