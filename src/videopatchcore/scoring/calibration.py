"""What held-out normal footage says about the scale of scores and the threshold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..settings import Settings
from ..video.clips import Span
from .fusion import Fusion, memory_names
from .smoothing import smooth

# How much of the held-out footage may lie above where normal is said to reach: a glitch must not set it.
STRAY_S = 1.0
STRAY_SHARE = 0.001
# Views: people move one by about 0.4, and an unrelated view is about 1.4 away.
VIEW_LIMITS = (0.8, 1.1)


@dataclass(frozen=True)
class Run:
    """Consecutive held-out clips. `distances` has a row for each: the memories, then the view."""

    source: int
    spans: list[Span]
    distances: np.ndarray


@dataclass(frozen=True)
class Moment:
    """A point in the normal footage that the rest of it does not explain well."""

    source: int
    time_s: float
    score: float
    cause: str


@dataclass(frozen=True)
class Calibration:
    centres: list[float]
    gains: list[float]
    usual_distances: list[float]
    view_limit: float
    held_out_s: float
    alarms: int  # times that the held-out footage itself rose above the threshold
    least_normal: list[Moment]

    @property
    def false_alarms_per_hour(self) -> float:
        """The lowest rate that this much footage can vouch for: a Poisson bound at about 95%."""
        events = self.alarms + 1
        return events * (1 - 1 / (9 * events) + 1.645 / (3 * events**0.5)) ** 3 * 3600 / self.held_out_s


class Scale:
    """Distances to levels and scores, in units of the threshold. The last column is the view's."""

    def __init__(self, settings: Settings, calibration: Calibration) -> None:
        self._fusion = Fusion(settings.fusion, np.array(calibration.centres), np.array(calibration.gains))
        self._calibration = calibration

    def levels(self, distances: np.ndarray) -> np.ndarray:
        memories = self._fusion.levels(distances[..., :-1])
        usual, limit = self._calibration.usual_distances[-1], self._calibration.view_limit
        usual = min(usual, 0.75 * limit)
        return np.concatenate([memories, np.maximum(distances[..., -1:] - usual, 0) / (limit - usual)], axis=-1)

    def scores(self, levels: np.ndarray) -> np.ndarray:
        fused, view = self._fusion.combine(levels[..., :-1]), levels[..., -1]
        # Through a changed camera nothing can be called normal. Otherwise the view has no say.
        return np.where(view >= 1, np.maximum(fused, view), fused)


def calibrate(settings: Settings, runs: Sequence[Run], suspects: Sequence[Run] = ()) -> Calibration:
    """`suspects` were picked for being odd, so they can be among the least normal moments and count for no more."""
    distances = np.concatenate([run.distances for run in runs])
    held_out_s = sum(span.duration_s for run in runs for span in run.spans)
    share = 1 - max(STRAY_S / held_out_s, STRAY_SHARE)

    def smoothed(fusion: Fusion) -> np.ndarray:
        return np.concatenate([_smoothed(run, fusion, settings) for run in runs])

    fusion = Fusion.fit(settings.fusion, distances[:, :-1], smoothed, share)
    moments, others = ([m for run in group for m in _moments(run, fusion, settings)] for group in (runs, suspects))
    return Calibration(
        fusion.centres.tolist(),
        fusion.gains.tolist(),
        np.median(distances, axis=0).tolist(),
        float(np.clip(1.5 * np.quantile(distances[:, -1], share), *VIEW_LIMITS)),
        held_out_s,
        sum(moment.score >= 1 for moment in moments),
        sorted(moments + others, key=lambda moment: -moment.score)[:5],
    )


def _smoothed(run: Run, fusion: Fusion, settings: Settings) -> np.ndarray:
    levels = fusion.levels(run.distances[:, :-1])
    clips = ((span, row, None) for span, row in zip(run.spans, levels, strict=True))
    return np.concatenate([rows for _, rows, _ in smooth(clips, settings.smoothing)])


def _moments(run: Run, fusion: Fusion, settings: Settings, apart_s: float = 4) -> Iterator[Moment]:
    """The peaks of the run's score."""
    levels, times_s = _smoothed(run, fusion, settings), np.concatenate([span.times_s for span in run.spans])
    left, names = fusion.combine(levels), memory_names(settings.fusion)
    while np.isfinite(left[peak := int(left.argmax())]):
        yield Moment(run.source, float(times_s[peak]), float(left[peak]), names[levels[peak].argmax()])
        left[np.abs(times_s - times_s[peak]) < apart_s] = -np.inf
