"""The stored sample of the normal footage, measured as if the memories had not seen it."""

from dataclasses import dataclass

import numpy as np

from ..backends.pool import Pool
from ..memory.index import Index
from ..progress import Advance
from ..video.clips import Span
from ..workspace import recall
from .apart import Apart
from .holdout import Holdout, StoredRun


@dataclass(frozen=True)
class Run:
    """Consecutive held-out clips. `distances` has a row for each, and a column for each signal."""

    first_id: int  # of the source that starts their timeline
    spans: list[Span]
    distances: np.ndarray

    def __getitem__(self, clips: slice) -> "Run":
        return Run(self.first_id, self.spans[clips], self.distances[clips])


def audit(sample: Holdout, indexes: dict[str, Index], apart: Apart, pool: Pool, advance: Advance) -> list[Run]:
    def measure(stored: StoredRun) -> Run:
        spans, rows = [], []
        for span, queries in recall(stored.file):
            hidden = {name: apart.hidden(name, stored.first_id, span.start_s) for name in indexes}
            spans.append(span)
            rows.append(
                [indexes[name].farthest(queries[name].astype(np.float32), hidden[name]) for name in indexes]
            )
        advance(stored.seconds)
        return Run(stored.first_id, spans, np.array(rows))

    return pool.spread(measure, sorted(sample.runs, key=lambda run: (run.first_id, run.start_s)))
