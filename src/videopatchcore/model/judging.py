"""The second half of the engine, which files and cameras share: observations to scores and events."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ..extractors.camera import CAMERA
from ..extractors.patches import Observation
from ..scoring.calibration import Scale
from ..scoring.hysteresis import Episode, Hysteresis
from ..scoring.smoothing import smooth
from ..video.clips import Span
from .explaining import explain
from .results import Event, Onset, Scores
from .state import State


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

    def event(episode: Episode) -> Event:
        assert peak is not None
        return explain(video, episode, peak.seen, peak.cause, state, scale)

    for span, levels, (seen, distances) in smooth(
        _measure(observations, state, scale), state.settings.smoothing
    ):
        scores = scale.scores(levels)
        yield Scores(
            video,
            span.indices,
            span.times_s,
            scores,
            dict(zip(names, levels.T, strict=True)),
            dict(zip(names, np.broadcast_to(distances, levels.shape).T, strict=True)),
        )
        changed = bool(levels[:, -1].max() >= 1)
        # No sensitivity, however low, hides a camera that can no longer see.
        if ended := hysteresis.step(span, scores, forced=levels[:, -1] >= 1):
            yield event(ended)
            peak = None
        if hysteresis.open:
            own = scale.levels(distances)
            # Smoothing spills into clips that show nothing themselves, and those cannot explain an event.
            height = own[-1] if changed else min(scores.max(), 1.5 * scale.scores(own))
            cause = CAMERA if changed else names[int(np.minimum(levels.max(axis=0), 1.5 * own)[:-1].argmax())]
            announce = peak is None or changed > peak.rank[0]
            if peak is None or (changed, height) > peak.rank:
                peak = _Peak((changed, float(height)), cause, seen)
            if announce:
                yield Onset(event(hysteresis.open))
    if hysteresis.open:
        yield event(hysteresis.open)


def _measure(
    observations: Iterable[Observation], state: State, scale: Scale
) -> Iterator[tuple[Span, np.ndarray, tuple[Observation, np.ndarray]]]:
    previous = None
    distances = np.zeros(len(state.banks))
    for seen in observations:
        distances = distances.copy()
        for column, (name, bank) in enumerate(state.banks.items()):
            if previous is None or seen.query[name] is not previous.query[name]:
                distances[column] = bank.distance(seen.query[name].vectors)
        previous = seen
        yield seen.span, scale.levels(distances), (seen, distances)
