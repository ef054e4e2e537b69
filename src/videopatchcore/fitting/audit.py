"""The stored sample of the normal footage, measured as if the memories had not seen it."""

import math
from dataclasses import dataclass

import numpy as np

from ..backends.pool import Pool
from ..memory.index import Index
from ..memory.latest import Hints
from ..progress import Advance
from ..video.clips import Span
from .apart import Apart
from .holdout import Holdout, StoredRun


@dataclass(frozen=True)
class Run:
    """Consecutive held-out clips. `distances` has a row for each, and a column for each signal."""

    first_id: int  # of the source that starts their timeline
    spans: list[Span]
    distances: np.ndarray

    def __getitem__(self, clips: slice) -> Run:
        return Run(self.first_id, self.spans[clips], self.distances[clips])


def audit(sample: Holdout, indexes: dict[str, Index], apart: Apart, pool: Pool, advance: Advance) -> list[Run]:
    def measure(stored: StoredRun) -> Run:
        spans, rows = [], []
        hints, farthest = {name: Hints() for name in indexes}, dict.fromkeys(indexes, 0.0)
        for span, queries in stored.clips():
            for name, (vectors, places) in queries.items():
                hidden = apart.hidden(name, stored.first_id, span.start_s)
                with hints[name].guesses(places, vectors, hidden) as guesses:
                    farthest[name] = indexes[name].outliers(vectors, math.inf, hidden, guesses).max(initial=0)
            spans.append(span)
            rows.append(list(farthest.values()))
        advance(stored.seconds)
        return Run(stored.first_id, spans, np.array(rows, float))

    return pool.spread(measure, sorted(sample.runs, key=lambda run: (run.first_id, run.start_s)))
