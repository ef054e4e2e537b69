"""Exact nearest-neighbour distances."""

from typing import NamedTuple, Protocol

import numpy as np

from .pool import Pool

# Distances are made in tiles that stay in a core's cache.
TILE = 1 << 17
# Multiply-adds below which handing work to other threads costs more than it saves, and so does taking it in steps.
WORTH_SHARING = 1 << 27
WORTH_A_STEP = 1 << 22
LEADERS = 4


class Guesses(NamedTuple):
    """For each query, a row that may be near it. A search improves them in place."""

    rows: np.ndarray
    are_nearest: np.ndarray

    @classmethod
    def blind(cls, count: int) -> Guesses:
        return cls(np.zeros(count, int), np.zeros(count, bool))

    def of(self, queries: np.ndarray) -> Guesses:
        return Guesses(self.rows[queries], self.are_nearest[queries])

    def put(self, queries: np.ndarray, theirs: Guesses) -> None:
        self.rows[queries], self.are_nearest[queries] = theirs


class Rows(Protocol):
    """Vectors to search. The rows that are `hidden` are left out, and at least one is not."""

    def outliers(
        self, queries: np.ndarray, hidden: np.ndarray | None, beyond: float, guesses: Guesses | None = None
    ) -> np.ndarray:
        """The nearest distance of the farthest query and of all that are `beyond`. The others may be given as 0."""


class HostRows:
    def __init__(self, rows: np.ndarray, pool: Pool) -> None:
        self._rows = rows
        self._norms = squared_norms(rows)
        self._pool = pool

    def outliers(
        self, queries: np.ndarray, hidden: np.ndarray | None, beyond: float, guesses: Guesses | None = None
    ) -> np.ndarray:
        """Any row bounds a query's distance from above, and any finished query bounds the answer from below.

        So most queries drop out after their guess, or after the first few rows if those are well spread.
        """
        rows, norms = self._rows, self._norms if hidden is None else np.where(hidden, np.inf, self._norms)
        nearest, finished = guesses or Guesses.blind(len(queries))
        bounds = np.where(np.isinf(norms[nearest]), np.inf, squared_norms(queries - rows[nearest]))

        def search(which: np.ndarray, start: int, stop: int) -> None:
            found, squared = nearest_rows(queries[which], rows[start:stop], norms[start:stop], self._pool)
            nearer = squared < bounds[which]
            nearest[which[nearer]], bounds[which[nearer]] = found[nearer] + start, squared[nearer]
            finished[which] = stop >= len(rows)

        def undecided(which: np.ndarray) -> np.ndarray:
            bar = min(bounds[finished].max(initial=-1), beyond**2)
            return which[~finished[which] & (bounds[which] > bar)]

        alive, done = undecided(np.arange(len(queries))), 0
        while len(alive):
            if beyond and len(alive) > 2 * LEADERS:
                stop = done + max(done, 256, len(rows) // 256, WORTH_A_STEP // (len(alive) * (rows.shape[1] + 16)))
            else:
                stop = len(rows)
            search(alive, done, stop)
            if not done and stop < len(rows):
                search(alive[np.argsort(-bounds[alive])[:LEADERS]], stop, len(rows))
            alive, done = undecided(alive), stop

        # Differences of dot products lose digits, and how many would depend on the way that the search took.
        distances = np.zeros(len(queries), np.float32)
        distances[finished] = np.sqrt(squared_norms(queries[finished] - rows[nearest[finished]]))
        return np.where((distances > beyond) | (distances == distances.max()), distances, 0)


def squared_norms(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)


def nearest_rows(
    queries: np.ndarray, rows: np.ndarray, norms: np.ndarray, pool: Pool
) -> tuple[np.ndarray, np.ndarray]:
    """Each query's nearest row, and its squared distance. A row whose norm is infinite is left out."""
    count = min(16, 1 + rows.size * max(len(queries), 16) // WORTH_SHARING)
    if count == 1:
        return _tiled(queries, rows, norms)
    if len(queries) > len(rows):
        found = pool.spread(lambda part: _tiled(queries[part], rows, norms), _parts(len(queries), count))
        nearest, squared = map(np.concatenate, zip(*found, strict=True))
        return nearest, squared
    parts = _parts(len(rows), count)
    found = pool.spread(lambda part: _tiled(queries, rows[part], norms[part]), parts)
    nearest, squared = map(np.stack, zip(*found, strict=True))
    best, every = squared.argmin(axis=0), np.arange(len(queries))
    return nearest[best, every] + best * parts[0].stop, squared[best, every]


def pairwise(queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Every query's distance to every row, for small tables."""
    return np.sqrt(np.maximum(squared_norms(queries)[:, None] + squared_norms(rows) - 2 * queries @ rows.T, 0))


def _parts(length: int, count: int) -> list[slice]:
    size = -(-length // count)
    return [slice(start, start + size) for start in range(0, length, size)]


def _tiled(queries: np.ndarray, rows: np.ndarray, norms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    nearest, best = np.zeros(len(queries), int), np.full(len(queries), np.inf, np.float32)
    height = min(len(queries), 384)
    width = TILE // height
    for top in range(0, len(queries), height):
        part = slice(top, top + height)
        doubled = -2 * queries[part]
        for left in range(0, len(rows), width):
            tile = doubled @ rows[left : left + width].T
            tile += norms[left : left + width]
            found = tile.argmin(axis=1)
            values = tile[np.arange(len(tile)), found]
            nearest[part] = np.where(values < best[part], found + left, nearest[part])
            best[part] = np.minimum(best[part], values)
    return nearest, np.maximum(best + squared_norms(queries), 0)
