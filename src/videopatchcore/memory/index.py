"""A bank, ready to be searched."""

import math

import numpy as np

from ..backends.backend import Backend
from ..backends.search import nearest_row, squared_norms
from .bank import Bank

SAMPLE = 48


class Index:
    def __init__(self, bank: Bank, backend: Backend, *, on_host: bool = False) -> None:
        self.bank = bank
        self._rows = backend.rows(bank.vectors, on_host=on_host)
        self._strictnesses = np.unique(bank.strictness).tolist()

    def farthest(self, queries: np.ndarray, hidden: np.ndarray | None = None) -> float:
        """The largest of the queries' nearest distances, without the `hidden` rows."""
        return float(self.outliers(queries, math.inf, hidden).max(initial=0))

    def typical(self, queries: np.ndarray, hidden: np.ndarray | None = None) -> float:
        """The median of their distances, from a sample."""
        return float(
            np.median(self.distances(queries[np.linspace(0, len(queries) - 1, SAMPLE).astype(int)], hidden))
        )

    def outliers(self, queries: np.ndarray, beyond: float, hidden: np.ndarray | None = None) -> np.ndarray:
        """As `distances` for the farthest query and all that are `beyond`. The others may be given as 0."""
        if len(queries) and self._strictnesses == [1] and (hidden is None or not hidden.all()):
            return self._rows.outliers(queries, hidden, beyond)
        return self.distances(queries, hidden)

    def distances(self, queries: np.ndarray, hidden: np.ndarray | None = None) -> np.ndarray:
        if hidden is None:
            hidden = np.zeros(len(self.bank), bool)
        if not len(queries) or hidden.all():
            # Normal footage without objects leaves a memory empty. Whatever appears then is all new.
            return np.sqrt(squared_norms(queries))
        by_strictness = [
            factor * self._rows.distances(queries, hidden | (self.bank.strictness != factor))
            for factor in self._strictnesses
        ]
        return np.min(by_strictness, axis=0)

    def nearest(self, query: np.ndarray) -> int | None:
        vectors = self.bank.vectors
        return nearest_row(query, vectors, squared_norms(vectors)) if len(vectors) else None
