"""Each signal's scale, and the least normal moments, from the stored sample of held-out footage."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..engine.fusion import Fusion
from ..engine.smoothing import smoothed
from ..model.state import Calibration, Moment
from ..signals.settings import Scoring
from ..signals.signal import HeldOut, Scale, Signal
from .audit import Run

# How much of the held-out footage may lie above where normal is said to reach: a glitch must not set it.
STRAY_S = 1.0
STRAY_SHARE = 0.001
# Nor may one odd moment of this length lift it above all the rest by more than this factor.
MOMENT_S = 10.0
STRAY_FACTOR = 2.0
LISTED_MOMENTS = 5
MOMENTS_APART_S = 4.0
# False alarms are counted in each of this many parts of the footage, under the threshold that the others set.
FOLDS = 4


def calibrate(signals: Sequence[Signal], scoring: Scoring, runs: Sequence[Run]) -> Calibration:
    """For a fit whose sample is all of its footage."""
    scales, alarms = scales_of(signals, scoring, runs), 0
    parts = runs if len(runs) > 1 else [runs[0][: len(runs[0].spans) // 2], runs[0][len(runs[0].spans) // 2 :]]
    for fold in np.array_split(np.arange(len(parts)), min(FOLDS, len(parts))):
        if others := [run for number, run in enumerate(parts) if number not in fold and run.spans]:
            theirs = scales_of(signals, scoring, others)
            alarms += sum(
                m.score >= 1 for number in fold for m in _moments(parts[number], signals, scoring, theirs)
            )
    moments = [moment for run in runs for moment in _moments(run, signals, scoring, scales)]
    return Calibration(scales, _seconds(runs), alarms, sorted(moments, key=lambda m: -m.score)[:LISTED_MOMENTS])


def scales_of(
    signals: Sequence[Signal], scoring: Scoring, runs: Sequence[Run], *, is_start: bool = False
) -> dict[str, Scale]:
    held_out_s = _seconds(runs)
    share = max(0.5, 1 - max(STRAY_S / held_out_s, STRAY_SHARE))
    ends = np.cumsum([len(run.spans) for run in runs])[:-1]

    def reach(values: np.ndarray) -> float:
        parts = zip(runs, np.split(values[:, None], ends), strict=True)
        frames = np.concatenate([smoothed(r.spans, v, scoring.smoothing) for r, v in parts])[:, 0]
        length = max(1, round(len(frames) * min(MOMENT_S / held_out_s, 0.25)))
        first = int(np.convolve(frames, np.ones(length), "valid").argmax())
        others = np.concatenate([frames[:first], frames[first + length :]]) if len(frames) > 1 else frames
        return float(min(np.quantile(frames, share), STRAY_FACTOR * np.quantile(others, share)))

    columns = np.concatenate([run.distances for run in runs]).T
    distances = {signal.name: column for signal, column in zip(signals, columns, strict=True)}
    held_out = HeldOut(signals, distances, share, reach, is_start)
    return {signal.name: signal.calibrate(held_out) for signal in signals}


def peaks_apart(values: np.ndarray, times_s: np.ndarray, apart_s: float) -> Iterator[int]:
    """The highest values' places, from the top, leaving out those that are near a higher one."""
    left = values.copy()
    while np.isfinite(left[place := int(left.argmax())]):
        yield place
        left[np.abs(times_s - times_s[place]) <= apart_s] = -np.inf


def leading(signals: Sequence[Signal], levels: np.ndarray) -> str:
    return signals[int(np.where([signal.is_fault for signal in signals], -np.inf, levels).argmax())].name


def _seconds(runs: Sequence[Run]) -> float:
    return sum(span.duration_s for run in runs for span in run.spans)


def _moments(run: Run, signals: Sequence[Signal], scoring: Scoring, scales: dict[str, Scale]) -> Iterator[Moment]:
    stamps = [stamp for span in run.spans for stamp in span.stamps]
    if not stamps:
        return
    columns = [signal.level(run.distances[:, place], scales[signal.name]) for place, signal in enumerate(signals)]
    levels = smoothed(run.spans, np.column_stack(columns), scoring.smoothing)
    scores = Fusion(signals, scoring).oddness(levels)
    for peak in peaks_apart(scores, np.array([stamp.at_s for stamp in stamps]), MOMENTS_APART_S):
        source = run.first_id + stamps[peak].segment.number
        yield Moment(source, stamps[peak].time_s, float(scores[peak]), leading(signals, levels[peak]))
