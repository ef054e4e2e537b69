"""Thresholds and stated rates, from made-up distances."""

from dataclasses import replace

import numpy as np
import pytest

from videopatchcore.fitting.audit import Run
from videopatchcore.fitting.tail import calibrate_tail
from videopatchcore.fitting.threshold import calibrate
from videopatchcore.fitting.trial import Peak
from videopatchcore.signals.presets import PRESETS

from .test_scoring import spans

SIGNALS, SCORING = PRESETS["realtime"].signals(), PRESETS["realtime"].scoring()


def test_one_stray_moment_does_not_blind_a_short_fit():
    distances = np.random.default_rng(0).normal([1, 0.1, 0.7, 0.3, 0.5, 0.1, 0.1, 0.1], 0.02, (240, 8))
    distances[100:124, 0] = 3
    clips = spans(240, 1, 4)
    runs = [Run(1, clips[first : first + 80], distances[first : first + 80]) for first in (0, 80, 160)]
    calibration = calibrate(SIGNALS, SCORING, runs)
    assert SIGNALS[0].level(np.array(1.5), calibration.scales["appearance"]) > 1
    assert 25 <= calibration.least_normal[0].time_s <= 31 and calibration.alarms > 0


def days(random, count):
    """The highest level in each half minute."""
    return 0.3 * random.exponential(size=2880 * count)


@pytest.mark.parametrize(("count", "most_a_day"), [(1, 5), (14, 1.5)])
def test_a_long_fit_predicts_other_days(model, count, most_a_day):
    random, rates, bounds = np.random.default_rng(0), [], []
    for _ in range(8):
        peaks = [Peak(1, 0, 30, np.tile([level, *[0] * 7], (9, 1))) for level in days(random, count)]
        calibration = calibrate_tail(model.state, peaks, None)
        factor = calibration.scales["appearance"].gain / model.state.calibration.scales["appearance"].gain
        rates.append(np.count_nonzero(days(random, 100) * factor >= 1) / 100)
        bounds.append(24 * calibration.false_alarms_per_hour)
    assert np.count_nonzero(np.greater(rates, bounds)) <= 1
    assert 0.2 < np.mean(rates) < most_a_day


def test_quiet_footage_does_not_lower_the_threshold(model):
    peaks = [Peak(1, 0, 30, np.full((9, 8), 0.1))] * 100
    calibration = calibrate_tail(model.state, peaks, None)
    assert calibration == replace(calibration, scales=model.state.calibration.scales, alarms=0, held_out_s=3000)
