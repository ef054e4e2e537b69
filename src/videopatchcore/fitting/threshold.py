"""Each signal's scale, and the least normal moments, from held-out normal footage."""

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
LISTED_MOMENTS = 5
MOMENTS_APART_S = 4.0


def calibrate(
    signals: Sequence[Signal], scoring: Scoring, runs: Sequence[Run], suspects: Sequence[Run]
) -> Calibration:
    """`suspects` were picked for being odd, so they can be among the least normal moments and count for no more."""
    held_out_s = sum(span.duration_s for run in runs for span in run.spans)
    share = 1 - max(STRAY_S / held_out_s, STRAY_SHARE)
    ends = np.cumsum([len(run.spans) for run in runs])[:-1]

    def reach(values: np.ndarray) -> float:
        parts = zip(runs, np.split(values[:, None], ends), strict=True)
        return float(
            np.quantile(np.concatenate([smoothed(r.spans, v, scoring.smoothing) for r, v in parts]), share)
        )

    columns = np.concatenate([run.distances for run in runs]).T
    held_out = HeldOut(signals, {s.name: column for s, column in zip(signals, columns, strict=True)}, share, reach)
    scales = {signal.name: signal.calibrate(held_out) for signal in signals}

    moments = [moment for run in runs for moment in _peaks(run, signals, scoring, scales)]
    others = [moment for run in suspects for moment in _peaks(run, signals, scoring, scales)]
    least_normal = sorted(moments + others, key=lambda moment: -moment.score)[:LISTED_MOMENTS]
    return Calibration(scales, held_out_s, sum(moment.score >= 1 for moment in moments), least_normal)


def _peaks(run: Run, signals: Sequence[Signal], scoring: Scoring, scales: dict[str, Scale]) -> Iterator[Moment]:
    fusion, stamps = Fusion(signals, scoring), [stamp for span in run.spans for stamp in span.stamps]
    columns = [signal.level(run.distances[:, place], scales[signal.name]) for place, signal in enumerate(signals)]
    levels = smoothed(run.spans, np.column_stack(columns), scoring.smoothing)
    left, times_s = fusion.oddness(levels), np.array([stamp.at_s for stamp in stamps])
    while np.isfinite(left[peak := int(left.argmax())]):
        cause = signals[int(np.where(fusion.faults, -np.inf, levels[peak]).argmax())].name
        yield Moment(run.first_id + stamps[peak].segment.number, stamps[peak].time_s, float(left[peak]), cause)
        left[np.abs(times_s - times_s[peak]) < MOMENTS_APART_S] = -np.inf
