"""From measured clips to scores and events."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..model.state import State
from .event import Event, EventStart, FaultStart
from .fusion import Fusion
from .heat import heat_shape, level_maps
from .hysteresis import Hysteresis
from .incident import Candidate, Incident, MeasuredClip
from .scores import Scores
from .smoothing import Smoother


@dataclass(frozen=True)
class Calm:
    """Nothing carries over into the segment with this number, so work can be cut here."""

    segment: int


@dataclass(frozen=True)
class Judged:
    """No event that has yet to be announced starts before this time on the timeline."""

    until_s: float


Finding = Scores | EventStart | FaultStart | Event | Calm | Judged


class Judge:
    def __init__(self, state: State, threshold: float, *, heat: bool) -> None:
        self._threshold = threshold
        self._heat_shape = heat_shape(state) if heat else None
        self._fusion = Fusion(state.signals, state.scoring)
        self._smoother = Smoother[MeasuredClip](state.scoring.smoothing)
        self._hysteresis = Hysteresis(threshold)
        self._incident: Incident | None = None
        self._segment = -1

    def add(self, clip: MeasuredClip) -> list[Finding]:
        values = clip.levels
        if self._heat_shape:
            values = np.concatenate([values, level_maps(clip.scorer.state, clip.measures).ravel()])
        return [found for ready in self._smoother.add(clip.span, values, clip) for found in self._judge(*ready)]

    def flush(self) -> list[Finding]:
        return [*(found for ready in self._smoother.flush() for found in self._judge(*ready)), *self._close()]

    def _judge(self, values: np.ndarray, clip: MeasuredClip) -> Iterator[Finding]:
        """`values` has a row for each frame: the smoothed levels, and then their maps."""
        span, (levels, maps) = clip.span, np.hsplit(values, [len(clip.levels)])
        segment = span.stamps[0].segment.number
        if self._hysteresis.is_calm(span):
            yield from self._close()
            if segment != self._segment:
                yield Calm(segment)
        self._segment = segment

        scores = self._fusion.scores(levels)
        yield from _by_video(clip, scores, levels, self._heat(maps))
        # No sensitivity, however low, hides a camera that can no longer see.
        self._hysteresis.add(span, scores, forced=self._fusion.fault(levels) >= 1)
        yield from self._follow(clip, levels)
        yield Judged(span.end_s)

    def _heat(self, maps: np.ndarray) -> np.ndarray | None:
        if self._heat_shape is None:
            return None
        return self._fusion.scores(maps.reshape(len(maps), *self._heat_shape, -1)).astype(np.float32)

    def _follow(self, clip: MeasuredClip, levels: np.ndarray) -> Iterator[EventStart | FaultStart]:
        if not (episode := self._hysteresis.open):
            return
        candidate = Candidate.of(clip, levels, self._fusion)
        was_fault = self._incident is not None and self._incident.peak.is_fault
        if self._incident is None:
            self._incident = Incident(candidate, self._threshold)
            yield EventStart(self._incident.event(episode))
        else:
            self._incident.add(candidate)
        if candidate.is_fault and not was_fault:
            yield FaultStart(self._incident.event(episode))

    def _close(self) -> Iterator[Event]:
        episode, incident, self._incident = self._hysteresis.close(), self._incident, None
        if episode and incident:
            yield incident.event(episode)


def _by_video(
    clip: MeasuredClip, scores: np.ndarray, levels: np.ndarray, heat: np.ndarray | None
) -> Iterator[Scores]:
    """A clip can reach from one video into the next."""
    first = 0
    for _, group in itertools.groupby(clip.span.stamps, lambda stamp: stamp.segment.number):
        stamps = list(group)
        rows = slice(first, first + len(stamps))
        yield Scores(
            stamps[0].segment.name,
            np.array([stamp.frame for stamp in stamps]),
            np.array([stamp.time_s for stamp in stamps]),
            scores[rows],
            dict(zip(clip.measures, levels[rows].T.copy(), strict=True)),
            {name: np.full(len(stamps), measure.distance) for name, measure in clip.measures.items()},
            None if heat is None else heat[rows],
        )
        first = rows.stop
