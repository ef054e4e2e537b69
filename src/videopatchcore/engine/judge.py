"""From measured clips to scores and events."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..model.state import State
from .context import MeasuredClip
from .docket import Docket, News
from .event import Ongoing
from .fusion import Fusion
from .hysteresis import Hysteresis
from .recent import RecentMemory
from .scores import Scores
from .smoothing import Smoother, Window
from .tracks import TrackedClip


@dataclass(frozen=True)
class Calm:
    """Only the recent memory carries over into the segment with this number, so work can be cut here."""

    segment: int
    recent: RecentMemory


@dataclass(frozen=True)
class Judged:
    """A clip is done with. Its times are the timeline's."""

    at_s: float
    score: float  # its highest
    until_s: float  # no event that has yet to be announced starts earlier
    ongoing: list[Ongoing]


Finding = Scores | News | Calm | Judged


class Judge:
    def __init__(self, state: State, threshold: float, *, heat: bool) -> None:
        self._wants_heat = heat
        self._fusion = Fusion(state.signals, state.scoring)
        self._smoother = Smoother[TrackedClip](state.scoring.smoothing)
        self._whole = Hysteresis(threshold)
        self._docket = Docket(self._fusion, threshold)
        self._segment = -1

    def add(self, clip: MeasuredClip) -> list[Finding]:
        windows = self._smoother.add(clip.span, self._docket.tracker.add(clip))
        return [found for window in windows for found in self._judge(window)]

    def flush(self, *, long_blind: bool = False) -> list[Finding]:
        """`long_blind` if the footage ends in more than a moment's black or white."""
        found = [found for window in self._smoother.flush() for found in self._judge(window)]
        self._whole.close()
        return [*found, *self._docket.close_all(long_blind=long_blind)]

    def _judge(self, window: Window[TrackedClip]) -> Iterator[Finding]:
        clip = window.clip.measured
        span, segment = clip.span, clip.span.stamps[0].segment.number
        yield from self._docket.close_calm(clip)
        if self._whole.is_calm(span):
            self._whole.close()
            if segment != self._segment and self._docket.is_empty:
                yield Calm(segment, clip.recent)
        self._segment = segment

        levels = window.weights @ [each.measured.levels for each in window.around]
        scores = self._fusion.scores(levels)
        yield from _by_video(clip, scores, levels, self._heat(window))
        self._whole.add(span, scores, forced=self._fusion.fault(levels) >= 1)
        yield from self._docket.add(window, levels, scores)
        yield Judged(
            span.start_s, float(scores.max()), self._docket.announced_until_s(span), self._docket.ongoing()
        )

    def _heat(self, window: Window[TrackedClip]) -> np.ndarray | None:
        if not self._wants_heat:
            return None
        maps = np.tensordot(window.weights, [each.measured.maps for each in window.around], 1)
        return self._fusion.scores(maps).astype(np.float32)


def _by_video(
    clip: MeasuredClip, scores: np.ndarray, levels: np.ndarray, heat: np.ndarray | None
) -> Iterator[Scores]:
    """A clip can reach from one video into the next."""
    first, lengths_s = 0, np.diff(clip.span.edges_s)
    is_judged = all(signal.judges(lengths_s[-1]) for signal in clip.scorer.state.signals)
    for _, group in itertools.groupby(clip.span.stamps, lambda stamp: stamp.segment.number):
        stamps = list(group)
        rows = slice(first, first + len(stamps))
        yield Scores(
            stamps[0].segment.name,
            np.array([stamp.frame for stamp in stamps]),
            np.array([stamp.time_s for stamp in stamps]),
            scores[rows],
            dict(zip(clip.measures, levels[rows].T.copy(), strict=True)),
            {name: np.full(len(stamps), measure.farthest) for name, measure in clip.measures.items()},
            None if heat is None else heat[rows],
            0.0 if is_judged else float(lengths_s[rows].sum()),
        )
        first = rows.stop
