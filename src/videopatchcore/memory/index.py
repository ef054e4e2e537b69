"""A bank, ready to be searched."""

import math

import numpy as np

from ..backends.backend import Backend
from ..backends.search import Guesses, squared_norms
from .bank import Bank

SAMPLE = 47  # odd, so that the median is one of them


class Index:
    def __init__(self, bank: Bank, backend: Backend, *, on_host: bool = False) -> None:
        self.bank = bank
        self._rows = backend.rows(bank.vectors, on_host=on_host)
        self._strictnesses = np.unique(bank.strictness).tolist()

    def farthest(self, queries: np.ndarray, hidden: np.ndarray | None = None) -> float:
        """The largest of the queries' nearest distances, without the `hidden` rows."""
        return float(self.outliers(queries, math.inf, hidden).max(initial=0))

    def typical(
        self, queries: np.ndarray, beyond: float, hidden: np.ndarray | None = None, guesses: Guesses | None = None
    ) -> float:
        """The median of their distances, from a sample. It may be given as 0 unless it is `beyond`."""
        sample = np.linspace(0, len(queries) - 1, SAMPLE).astype(int)
        guesses = guesses or Guesses.blind(len(queries))
        distances = self.outliers(queries[sample], beyond, hidden, theirs := guesses.of(sample))
        guesses.put(sample, theirs)
        return float(np.median(distances))

    def distances(self, queries: np.ndarray, hidden: np.ndarray | None = None) -> np.ndarray:
        return self.outliers(queries, 0, hidden)

    def outliers(
        self, queries: np.ndarray, beyond: float, hidden: np.ndarray | None = None, guesses: Guesses | None = None
    ) -> np.ndarray:
        """The nearest distance of the farthest query and of all that are `beyond`. The others may be given as 0."""
        if not len(queries) or not len(self.bank) or (hidden is not None and hidden.all()):
            # Normal footage without objects leaves a memory empty. Whatever appears then is all new.
            return np.sqrt(squared_norms(queries))
        if self._strictnesses == [1]:
            return self._rows.outliers(queries, hidden, beyond, guesses)
        others = {
            factor: (self.bank.strictness != factor) | (hidden is not None and hidden)
            for factor in self._strictnesses
        }
        return np.min(
            [f * self._rows.outliers(queries, rest, 0) for f, rest in others.items() if not rest.all()], axis=0
        )

    def nearest(self, query: np.ndarray) -> int | None:
        vectors = self.bank.vectors
        return int(np.argmin(squared_norms(vectors) - 2 * (vectors @ query))) if len(vectors) else None
