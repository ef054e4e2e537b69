"""One memory: normal patches, each with the place and time that it came from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

COLUMNS = ("vectors", "boxes", "sources", "times_s", "strictness")


@dataclass(frozen=True)
class Bank:
    vectors: np.ndarray
    boxes: np.ndarray  # x1, y1, x2, y2 in fractions of the frame
    sources: np.ndarray  # the id of a model's source
    times_s: np.ndarray
    strictness: np.ndarray  # distances to a row count this many times, so that it vouches for less around it

    @classmethod
    def of(cls, vectors: np.ndarray, boxes: np.ndarray, source: int, time_s: float) -> Bank:
        count = len(vectors)
        sources, times_s = np.full(count, source, np.int32), np.full(count, time_s, np.float32)
        return cls(vectors, boxes, sources, times_s, np.ones(count, np.float32))

    @classmethod
    def join(cls, banks: Sequence[Bank]) -> Bank:
        return cls(*(np.concatenate([getattr(bank, column) for bank in banks]) for column in COLUMNS))

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, rows: np.ndarray) -> Bank:
        return Bank(*(getattr(self, column)[rows] for column in COLUMNS))


@dataclass(frozen=True)
class Capacity:
    """A memory keeps at most `rows` patches if that is set, and else `ratio` of them."""

    rows: int | None = None
    ratio: float = 1.0
    over_all: bool = False
