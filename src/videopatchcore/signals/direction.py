"""Things that move against the way that things go in their place."""

import math

import numpy as np
from pydantic import Field

from ..backends.backend import Backend
from ..backends.search import Guesses, pairwise
from ..memory.bank import Bank
from ..memory.index import Index
from .extractor import Basis, Sight
from .grid import CELL, cell_boxes
from .patches import Patches, Seen
from .signal import Contrast, Positive, Strongest
from .tracking import STEP, Tracker, cell_means

NEIGHBOUR = 1.5  # cells


class Direction(Strongest):
    """A patch is a cell's heading, as a unit vector, and then its place."""

    name = "direction"
    headline = "Wrong way"
    meaning = "Something moves against the way that things normally go in this part of the picture."
    is_movement = True

    floor: Positive = 5
    least: Positive = 0.195  # a right angle
    softness: Positive = 0.005
    tracker: Tracker = Tracker()
    slowest: Positive = 0.015  # frame sizes a second, below which a heading is noise
    least_points: int = Field(default=4, ge=1)  # of a cell's sixteen
    place: Positive = 0.3  # the distance from a cell to the next
    slack: Positive = 0.5  # radians by which headings differ anyway
    # A place is known in full once things have moved through it in this many stretches of that length.
    occasions: int = Field(default=6, ge=1)
    occasion_s: Positive = 2

    def see(self, sight: Sight) -> Seen:
        if (velocities := self.tracker.velocities(sight)) is None:
            return self.see_still(sight)
        shares = cell_means(np.array(velocities.any(axis=0), np.float32))
        points = shares * (CELL // STEP) ** 2
        velocity = np.stack([cell_means(part) for part in velocities]) / np.where(shares > 0, shares, 1)
        speed = np.hypot(*velocity)
        moving = (points >= self.least_points) & (speed > self.slowest)
        vectors = np.hstack([(velocity[:, moving] / speed[moving]).T, self.place * np.argwhere(moving)])
        return Seen.of(Patches(vectors.astype(np.float32), cell_boxes(sight.size)[moving.ravel()]))

    def see_still(self, sight: Sight) -> Seen:
        return Seen.of(Patches.none(4))

    def judges(self, frame_s: float) -> bool:
        return self.tracker.can_follow(frame_s)

    def index(self, bank: Bank, basis: Basis, backend: Backend) -> Index:
        return _Headings(self, bank, backend)

    def contrast(self, flagged: np.ndarray, normal: np.ndarray) -> Contrast:
        degrees = math.degrees(math.acos(np.clip(flagged[:2] @ normal[:2], -1, 1)))
        return Contrast(f"It goes {degrees:.0f}° off the nearest normal way.", (flagged[:2], normal[:2]))


class _Headings(Index):
    """A distance is the angle to the nearest heading seen in that place, as far as the place is known."""

    def __init__(self, signal: Direction, bank: Bank, backend: Backend) -> None:
        super().__init__(bank, backend, on_host=True)
        self._signal = signal
        moments = np.column_stack([bank.sources, bank.times_s // signal.occasion_s])
        self._occasions = np.unique(moments, axis=0, return_inverse=True)[1].ravel()

    def outliers(
        self, queries: np.ndarray, beyond: float, hidden: np.ndarray | None = None, guesses: Guesses | None = None
    ) -> np.ndarray:
        if not len(queries):
            return np.zeros(0)
        signal, near = self._signal, self._near(queries, self.bank.vectors)
        if hidden is not None:
            near &= ~hidden
        cosines = np.where(near, queries[:, :2] @ self.bank.vectors[:, :2].T, -1).max(axis=1, initial=-1)
        angles = np.maximum(np.arccos(cosines.clip(-1, 1)) - signal.slack, 0)
        for row in np.flatnonzero(angles):
            angles[row] *= min(1, len(np.unique(self._occasions[near[row]])) / signal.occasions) ** 2
        # One cell alone is a swinging limb or a bad match.
        neighbours = self._near(queries, queries) & ~np.eye(len(queries), dtype=bool)
        return np.minimum(angles, (neighbours * angles).max(axis=1))

    def nearest(self, query: np.ndarray) -> int | None:
        rows = np.flatnonzero(self._near(query[None], self.bank.vectors))
        return int(rows[(self.bank.vectors[rows, :2] @ query[:2]).argmax()]) if len(rows) else None

    def _near(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return pairwise(first[:, 2:], second[:, 2:]) <= NEIGHBOUR * self._signal.place
