"""One signal's patches of one clip, and how unfamiliar each is."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..signals.patches import Patches, Seen


@dataclass(frozen=True)
class Measure:
    seen: Seen
    farthest: float  # from the model's memory, whatever else excuses it
    usual: float  # normal clips reach this distance, and nothing below it matters
    distances: np.ndarray  # by patch; below `usual` they may be given as 0, except for the farthest

    @property
    def patches(self) -> Patches:
        return self.seen.query

    @cached_property
    def distance(self) -> float:
        return float(self.distances.max()) if len(self.distances) else 0.0

    @cached_property
    def unusual(self) -> np.ndarray:
        """The rows of the patches that matter."""
        return np.flatnonzero(self.distances > self.usual)

    def excused(self, rows: np.ndarray | slice, distances: np.ndarray | float = 0.0) -> Measure:
        """With those patches no farther than that, and at best as unremarkable as usual."""
        lowered = self.distances.copy()
        lowered[rows] = np.minimum(lowered[rows], np.maximum(distances, self.usual))
        return replace(self, distances=lowered)
