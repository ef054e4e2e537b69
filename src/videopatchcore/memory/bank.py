"""One memory: normal patches, each with the place and time that it came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .. import device
from .search import farthest, nearest_row, nearest_squared, squared_norms

# Numbers in a bank. A smaller one is searched before a GPU has been told about it.
WORTH_A_GPU = 1 << 20
COLUMNS = ("vectors", "boxes", "sources", "times_s", "strictness")


@dataclass(frozen=True)
class Bank:
    vectors: np.ndarray
    boxes: np.ndarray  # x1, y1, x2, y2 in fractions of the frame
    sources: np.ndarray  # the id of a model's source
    times_s: np.ndarray
    strictness: np.ndarray  # distances to a row count this many times, so that it vouches for less around it

    @classmethod
    def of(cls, vectors: np.ndarray, boxes: np.ndarray, source: int, time_s: float) -> "Bank":
        count = len(vectors)
        sources, times_s = np.full(count, source, np.int32), np.full(count, time_s, np.float32)
        return cls(vectors, boxes, sources, times_s, np.ones(count, np.float32))

    @classmethod
    def join(cls, banks: Sequence["Bank"]) -> "Bank":
        return cls(*(np.concatenate([getattr(bank, column) for bank in banks]) for column in COLUMNS))

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, rows: np.ndarray) -> "Bank":
        return Bank(*(getattr(self, column)[rows] for column in COLUMNS))

    @cached_property
    def _norms(self) -> np.ndarray:
        return squared_norms(self.vectors)

    @cached_property
    def _strictnesses(self) -> list[float]:
        return np.unique(self.strictness).tolist()

    @cached_property
    def _on_device(self) -> Any:
        if self.vectors.size < WORTH_A_GPU or not (gpu := device.torch_device()):
            return None
        from .cuda import DeviceRows

        return DeviceRows(self.vectors, gpu)

    def __reduce__(self) -> tuple[Any, ...]:
        return Bank, tuple(getattr(self, column) for column in COLUMNS)

    def farthest(self, queries: np.ndarray, hidden: np.ndarray | None = None) -> tuple[int | None, float]:
        """The query with the largest nearest distance, and that distance, without the `hidden` rows."""
        if not len(queries):
            return None, 0.0
        norms = self._norms if hidden is None else np.where(hidden, np.float32(np.inf), self._norms)
        if self._strictnesses == [1] and (hidden is None or not hidden.all()):
            if self._on_device:
                return self._on_device.farthest(queries, hidden)
            return farthest(queries, self.vectors, norms)
        distances = self._distances(queries, norms)
        return int(distances.argmax()), float(distances.max())

    def distances(self, queries: np.ndarray) -> np.ndarray:
        return self._distances(queries, self._norms)

    def nearest(self, query: np.ndarray) -> int | None:
        return nearest_row(query, self.vectors, self._norms) if len(self) else None

    def _distances(self, queries: np.ndarray, norms: np.ndarray) -> np.ndarray:
        if not len(queries) or np.isinf(norms).all():
            # Normal footage without objects leaves a memory empty. Whatever appears then is all new.
            return np.sqrt(squared_norms(queries))
        groups = {factor: np.where(self.strictness == factor, norms, np.inf) for factor in self._strictnesses}
        return np.min([f * np.sqrt(nearest_squared(queries, self.vectors, n)) for f, n in groups.items()], axis=0)
