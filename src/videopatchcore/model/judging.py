"""The second half of the engine, which files and cameras share: observations to scores and events."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ..extractors.patches import WHOLE_FRAME, Observation
from ..scoring.calibration import Scale
from ..scoring.hysteresis import RELEASE, Episode, Hysteresis
from ..scoring.smoothing import smooth
from .explaining import explain
from .results import Event, Onset, Scores
from .state import State

# Smoothing spills into clips that show nothing themselves. Those cannot explain an event, so a clip counts
# for no more than this many times its own level.
SPILL = 1.5
# A memory of the whole frame cannot say where, so it is the cause only if it is twice as loud as the others.
PLACELESS = 0.5
# About an hour. A camera can stay covered for weeks.
TRACKED_CLIPS = 15_000


@dataclass(frozen=True)
class _Measured:
    seen: Observation
    distances: np.ndarray
    boxes: np.ndarray  # of each memory's farthest patch
    levels: np.ndarray  # before smoothing


@dataclass(frozen=True)
class _Peak:
    rank: tuple[bool, float]  # a changed camera outranks whatever else it sets off
    cause: str
    seen: Observation


def judge(
    video: str, observations: Iterable[Observation], state: State, threshold: float
) -> Iterator[Scores | Onset | Event]:
    names = list(state.banks)
    scale = Scale(state.settings, state.calibration)
    hysteresis = Hysteresis(threshold)
    peak: _Peak | None = None
    track: deque[list[float]] = deque(maxlen=TRACKED_CLIPS)

    def event(episode: Episode) -> Event:
        assert peak is not None
        return explain(video, episode, peak.seen, peak.cause, np.reshape(track, (-1, 6)), state, scale)

    clips = ((clip.seen.span, clip.levels, clip) for clip in _measure(observations, state, scale))
    for span, levels, clip in smooth(clips, state.settings.smoothing):
        scores = scale.scores(levels)
        yield Scores(
            video,
            span.indices,
            span.times_s,
            scores,
            dict(zip(names, levels.T, strict=True)),
            dict(zip(names, np.broadcast_to(clip.distances, levels.shape).T, strict=True)),
        )
        # No sensitivity, however low, hides a camera that can no longer see.
        blind = levels[:, -1] >= 1
        if ended := hysteresis.step(span, scores, forced=blind):
            yield event(ended)
            peak = None
            track.clear()
        if not hysteresis.open:
            continue
        changed, own = bool(blind.any()), float(scale.scores(clip.levels))
        loudness = np.minimum(levels.max(axis=0), SPILL * clip.levels)
        loudness[(clip.boxes == WHOLE_FRAME).all(axis=1)] *= PLACELESS
        column = -1 if changed else int(loudness[:-1].argmax())
        if own >= RELEASE * threshold:
            track.append([span.start_s, span.end_s, *clip.boxes[column]])
        rank = (changed, float(clip.levels[-1] if changed else min(scores.max(), SPILL * own)))
        announce = peak is None or changed > peak.rank[0]
        if peak is None or rank > peak.rank:
            peak = _Peak(rank, names[column], clip.seen)
        if announce:
            yield Onset(event(hysteresis.open))
    if hysteresis.open:
        yield event(hysteresis.open)


def _measure(observations: Iterable[Observation], state: State, scale: Scale) -> Iterator[_Measured]:
    last = None
    for seen in observations:
        distances, boxes = np.zeros(len(state.banks)), WHOLE_FRAME.repeat(len(state.banks), axis=0)
        for column, (name, bank) in enumerate(state.banks.items()):
            patches = seen.query[name]
            if last and patches is last.seen.query[name]:
                distances[column], boxes[column] = last.distances[column], last.boxes[column]
                continue
            winner, distances[column] = bank.farthest(patches.vectors)
            if winner is not None:
                boxes[column] = patches.boxes[winner]
        last = _Measured(seen, distances, boxes, scale.levels(distances))
        yield last
