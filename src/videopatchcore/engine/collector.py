"""Gathering an event's evidence while it lasts, in bounded memory."""

from collections import defaultdict

import numpy as np

from ..backends.coreset import covering_prefix, greedy_coreset
from ..model.evidence import Marks
from .measure import Measure
from .scorer import Scorer
from .taught import looks_at

MOST_MARKS = 512  # for each signal
# Marks this close, in usual distances, say the same.
SAME = 0.15


class Collector:
    def __init__(self, least_level: float) -> None:
        self._least_level = least_level
        self._marks: dict[str, list[Marks]] = defaultdict(list)
        self._last_seen: dict[str, object] = {}

    def add(self, scorer: Scorer, measures: dict[str, Measure], thumbnail: np.ndarray) -> None:
        """`measures` are of a clip in which the camera could see, and excuse all but this event's patches."""
        state = scorer.state
        for signal in state.signals:
            measure, marks = measures[signal.name], self._marks[signal.name]
            if measure.seen is self._last_seen.get(signal.name) or not len(measure.distances):
                continue
            self._last_seen[signal.name] = measure.seen
            flagged = state.level(signal, measure.distances) >= self._least_level
            if signal.is_view:
                # One view tells whose event this is.
                flagged[:] = not marks
            elif measure.patches.are_placeless:
                continue
            elif signal.is_look:
                # For an event that only the picture as a whole raised.
                flagged[measure.distances.argmax()] |= measure.distance != measure.usual
            if len(rows := np.flatnonzero(flagged)):
                boxes, looks = measure.patches.boxes[rows], np.zeros((len(rows), 0))
                if signal.is_view:
                    looks = thumbnail.reshape(1, -1)
                elif not signal.is_look:
                    looks = looks_at(measures[state.look.name].seen, boxes)
                marks.append(Marks(measure.seen.portable(rows).astype(np.float32), boxes, looks.astype(np.float32)))
            if sum(len(each.boxes) for each in marks) > 4 * MOST_MARKS:
                marks[:] = [self._thinned(scorer, signal.name)]

    def marks(self, scorer: Scorer) -> dict[str, Marks]:
        thinned = {name: self._thinned(scorer, name) for name, marks in self._marks.items() if marks}
        return {
            n: Marks(m.vectors.astype(np.float16), m.boxes, m.looks.astype(np.float16)) for n, m in thinned.items()
        }

    def _thinned(self, scorer: Scorer, name: str) -> Marks:
        columns = zip(*(vars(marks).values() for marks in self._marks[name]), strict=True)
        vectors, boxes, looks = map(np.concatenate, columns)
        if len(vectors) == 1:
            return Marks(vectors, boxes, looks)
        scales = scorer.state.calibration.scales
        points = scorer.taught.vectors_of(name, vectors) / (scales[name].usual or 1)
        if looks.size:
            look_scale = scales[scorer.state.look.name].usual or 1
            points = np.hstack([points, scorer.extractor.adopt(looks) / look_scale])
        order = greedy_coreset(points, MOST_MARKS, scorer.backend.pool)
        kept = order[: covering_prefix(points[order], SAME)]
        return Marks(vectors[kept], boxes[kept], looks[kept])
