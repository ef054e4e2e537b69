"""Patches that come again at the same places, mostly unchanged."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ..backends.search import Guesses


class Latest:
    """Each place's last vector. Places are small numbers."""

    def __init__(self) -> None:
        self._vectors = np.zeros((0, 0), np.float32)

    def replace(self, places: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """Returns which of them differ from those that they replace."""
        if (missing := places.max(initial=0) + 1 - len(self._vectors)) > 0:
            more = np.full((missing, vectors.shape[1]), np.nan, np.float32)
            self._vectors = np.concatenate([self._vectors.reshape(-1, vectors.shape[1]), more])
        differs = (self._vectors[places] != vectors).any(axis=1)
        self._vectors[places[differs]] = vectors[differs]
        return differs


class Hints:
    """What the last searches of one memory found for each place. It saves time, and changes no result."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._latest = Latest()
        self._guesses = Guesses.blind(0)
        self._versions = np.zeros(0, int)  # they rise whenever a place's question changes
        self._hidden: np.ndarray | None = None

    @contextmanager
    def guesses(
        self, places: np.ndarray | None, queries: np.ndarray, hidden: np.ndarray | None
    ) -> Iterator[Guesses | None]:
        """To be improved in the block. Several workers can be in one, for different clips."""
        if places is None:
            yield None
            return
        with self._lock:
            if (missing := places.max(initial=0) + 1 - len(self._versions)) > 0:
                self._guesses = Guesses(*(np.pad(column, (0, missing)) for column in self._guesses))
                self._versions = np.pad(self._versions, (0, missing))
            other: np.ndarray | slice = places[self._latest.replace(places, queries)]
            if not np.array_equal(hidden, self._hidden):
                self._hidden, other = hidden, slice(None)
            self._versions[other] += 1
            self._guesses.are_nearest[other] = False
            guesses, versions = self._guesses.of(places), self._versions[places]
        yield guesses
        with self._lock:
            current = self._versions[places] == versions
            wanted = ~self._guesses.are_nearest[places]
            self._guesses.put(places[wanted], Guesses(guesses.rows, guesses.are_nearest & current).of(wanted))
