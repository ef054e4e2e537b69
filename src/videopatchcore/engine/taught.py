"""The events that a model was told are normal. Each excuses the thing that was flagged, and nothing else."""

from collections.abc import Iterable

import numpy as np

from ..backends.search import pairwise
from ..memory.index import Index
from ..model.evidence import Evidence
from ..model.state import State
from ..signals.extractor import Extractor
from ..signals.patches import Seen, centres
from .boxes import holding
from .measure import Measure

# Distances to a taught look count this many times.
STRICTNESS = 1.5
# A taught speed or movement holds only for what looks this much like the thing, in usual distances.
ALIKE = 0.6


def looks_at(look: Seen, boxes: np.ndarray) -> np.ndarray:
    """What the thing in each box looks like: the portable mean of the patches that hold its centre."""
    holds = holding(look.query.boxes, centres(boxes))
    rows = np.flatnonzero(holds.any(axis=0))
    weights = holds[:, rows] / np.maximum(holds.sum(axis=1, keepdims=True), 1)
    return weights.astype(np.float32) @ look.portable(rows)


class Taught:
    def __init__(
        self, lessons: Iterable[Evidence], state: State, extractor: Extractor, normal_looks: Index
    ) -> None:
        self._state = state
        self._extractor = extractor
        self._look = state.look.name
        self._vectors: dict[str, np.ndarray] = {}
        self._looks: dict[str, np.ndarray] = {}
        lessons = list(lessons)
        for name in (signal.name for signal in state.signals if not signal.is_fault):
            if not (marks := [lesson.marks[name] for lesson in lessons if name in lesson.marks]):
                continue
            self._vectors[name] = self.vectors_of(name, np.concatenate([each.vectors for each in marks]))
            if name != self._look:
                self._looks[name] = extractor.adopt(np.concatenate([each.looks for each in marks]))
        usual = state.calibration.scales[self._look].usual
        if usual == 0 and self._look in self._vectors:
            # Most normal clips had no object, so the taught things have to give the scale.
            usual = float(np.median(normal_looks.distances(self._vectors[self._look]))) / 2
        self._reach = ALIKE * usual

    def vectors_of(self, name: str, portable: np.ndarray) -> np.ndarray:
        return self._state.signal(name).adopt(portable, self._extractor)

    def excuse(self, measures: dict[str, Measure]) -> dict[str, Measure]:
        excused, look = dict(measures), measures[self._look]
        for name in self._vectors:
            measure = measures[name]
            if len(rows := measure.unusual):
                looks = None if name == self._look else looks_at(look.seen, measure.patches.boxes[rows])
                excused[name] = measure.excused(rows, self.distances(name, measure.patches.vectors[rows], looks))
        if self._look in self._vectors and len(look.distances):
            # The oddest thing in the picture is one that was taught, and that is what makes the whole unusual.
            oddest = look.patches.vectors[[look.distances.argmax()]]
            if self.distances(self._look, oddest, None)[0] < look.distance / 2:
                for signal in self._state.signals:
                    if not signal.is_fault and measures[signal.name].patches.are_placeless:
                        excused[signal.name] = measures[signal.name].excused(slice(None))
        return excused

    def distances(self, name: str, vectors: np.ndarray, looks: np.ndarray | None) -> np.ndarray:
        """To the nearest taught patch. `looks` are portable, and say what each vector belongs to."""
        if name not in self._vectors:
            return np.full(len(vectors), np.inf)
        table = pairwise(vectors, self._vectors[name])
        if looks is None:
            return STRICTNESS * table.min(axis=1)
        alike = pairwise(self._extractor.adopt(looks), self._looks[name]) < self._reach
        return np.where(alike, table, np.inf).min(axis=1)
