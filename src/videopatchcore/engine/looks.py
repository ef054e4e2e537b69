"""One signal's part of the recent memory: patches that stand still, or are waiting to prove it."""

from dataclasses import dataclass, replace

import numpy as np

from ..backends.search import pairwise
from ..signals.patches import Patches
from .boxes import gaps, same_place
from .measure import Measure

# A patch shows a look if it is this much nearer to that than to the model's memory.
SHOWS = 0.6
LATELY_S = 3.0
FORGET_S = 3600.0


@dataclass(frozen=True)
class Looks:
    """Parallel columns. A look counts once it has stood for as long as it needs to."""

    vectors: np.ndarray
    boxes: np.ndarray
    levels: np.ndarray  # when it was new; infinite for one that was odd
    needed_s: np.ndarray
    stood_s: np.ndarray  # less the time that it was not there, until it counts
    unseen_s: np.ndarray

    @classmethod
    def new(cls, patches: Patches, levels: np.ndarray, needed_s: np.ndarray) -> Looks:
        zeros = np.zeros(len(levels))
        return cls(patches.vectors, patches.boxes, levels, needed_s, zeros, zeros)

    @property
    def counts(self) -> np.ndarray:
        return self.stood_s >= self.needed_s

    def shown(self, least_level: float) -> np.ndarray:
        """The boxes of those that count, were that odd, and were there a moment ago."""
        return self.boxes[(self.levels >= least_level) & self.counts & (self.unseen_s <= LATELY_S)]

    def __getitem__(self, rows: np.ndarray) -> Looks:
        return Looks(*(column[rows] for column in vars(self).values()))

    def __add__(self, other: Looks) -> Looks:
        return Looks(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    def aged(self, shown: np.ndarray, seconds: float, edge_s: float) -> tuple[Looks, Looks]:
        """Those that remain, and those that have just come to count."""
        stood_s = self.stood_s + np.where(shown | self.counts, seconds, -seconds)
        aged = replace(self, stood_s=stood_s, unseen_s=np.where(shown, 0, self.unseen_s + seconds))
        settled = aged[aged.counts & ~self.counts]
        # A thing settles as a whole, although passers-by keep changing the patches at its edge.
        for box in settled.boxes[np.isinf(settled.levels)]:
            edge = (gaps(aged.boxes, box) < 0) & (aged.stood_s >= edge_s)
            aged = replace(aged, needed_s=np.where(edge, 0, aged.needed_s))
        remain = (aged.stood_s >= 0) & (aged.unseen_s < FORGET_S)
        return aged if remain.all() else aged[remain], settled


def distances_in_place(patches: Patches, others: Patches | Looks) -> np.ndarray:
    """From each patch to each of the others. Those of other places are infinitely far."""
    table = np.full((len(patches.boxes), len(others.boxes)), np.inf, np.float32)
    if table.size:
        here = same_place(patches.boxes, others.boxes)
        wanted = here.any(axis=0)
        table[:, wanted] = np.where(here[:, wanted], pairwise(patches.vectors, others.vectors[wanted]), np.inf)
    return table


def showing(measure: Measure, rows: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Which entries of those patches' table are near enough."""
    return table < SHOWS * measure.distances[rows, None]
