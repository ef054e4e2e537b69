"""Exact nearest-neighbour distances."""

from typing import Protocol

import numpy as np

from .pool import Pool

# Distances are made in tiles that stay in a core's cache.
TILE = 1 << 17
# Multiply-adds below which handing work to other threads costs more than it saves.
WORTH_SHARING = 1 << 27
LEADERS = 4


class Rows(Protocol):
    """Vectors to search. The rows that are `hidden` are left out, and at least one is not."""

    def outliers(self, queries: np.ndarray, hidden: np.ndarray | None, beyond: float) -> np.ndarray:
        """As `distances` for the farthest query and all that are `beyond`. The others may be given as 0."""

    def distances(self, queries: np.ndarray, hidden: np.ndarray | None) -> np.ndarray:
        """Each query's distance to its nearest row."""


class HostRows:
    def __init__(self, rows: np.ndarray, pool: Pool) -> None:
        self._rows = rows
        self._norms = squared_norms(rows)
        self._pool = pool

    def outliers(self, queries: np.ndarray, hidden: np.ndarray | None, beyond: float) -> np.ndarray:
        return outliers(queries, self._rows, self._norms_without(hidden), self._pool, beyond)

    def distances(self, queries: np.ndarray, hidden: np.ndarray | None) -> np.ndarray:
        return np.sqrt(nearest_squared(queries, self._rows, self._norms_without(hidden), self._pool))

    def _norms_without(self, hidden: np.ndarray | None) -> np.ndarray:
        return self._norms if hidden is None else np.where(hidden, np.float32(np.inf), self._norms)


def squared_norms(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)


def nearest_squared(queries: np.ndarray, rows: np.ndarray, norms: np.ndarray, pool: Pool) -> np.ndarray:
    """Each query's squared distance to its nearest row. A row whose norm is infinite is left out."""
    if len(queries) > len(rows):
        parts = _parts(len(queries), queries.size * len(rows))
        return np.concatenate(pool.spread(lambda part: _tiled(queries[part], rows, norms), parts))
    parts = _parts(len(rows), rows.size * max(len(queries), 16))
    return np.min(pool.spread(lambda part: _tiled(queries, rows[part], norms[part]), parts), axis=0)


def nearest_row(query: np.ndarray, rows: np.ndarray, norms: np.ndarray) -> int:
    return int(np.argmin(norms - 2 * (rows @ query)))


def outliers(queries: np.ndarray, rows: np.ndarray, norms: np.ndarray, pool: Pool, beyond: float) -> np.ndarray:
    """The nearest distance of the farthest query and of all that are `beyond`, and 0 for the others.

    Any row bounds a query's distance from above, and any finished query bounds the answer from below,
    so most queries drop out after the first few rows. That is quickest if those rows are well spread.
    """
    done = min(len(rows), max(256, len(rows) // 256))
    bounds = nearest_squared(queries, rows[:done], norms[:done], pool)
    alive = np.argsort(-bounds)
    leaders, alive = alive[:LEADERS], alive[LEADERS:]
    if done < len(rows):
        rest = nearest_squared(queries[leaders], rows[done:], norms[done:], pool)
        bounds[leaders] = np.minimum(bounds[leaders], rest)
    bar = min(bounds[leaders].max(), beyond**2)
    while done < len(rows) and len(alive := alive[bounds[alive] > bar]):
        block = slice(done, 2 * done)
        bounds[alive] = np.minimum(bounds[alive], nearest_squared(queries[alive], rows[block], norms[block], pool))
        done *= 2
    # The bound of a query that dropped out is not its distance.
    finished, distances = np.concatenate([leaders, alive]), np.zeros(len(queries), np.float32)
    distances[finished] = np.sqrt(bounds[finished])
    winner = finished[distances[finished].argmax()]
    query = queries[winner]
    if bounds[winner] < 0.1 * (query @ query):
        # Differences of dot products lose digits when the distance is small beside the vectors.
        exact = np.linalg.norm(query - rows[nearest_row(query, rows, norms)])
        distances = np.minimum(distances, exact)
        distances[winner] = exact
    return distances


def pairwise(queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Every query's distance to every row, for small tables."""
    return np.sqrt(np.maximum(squared_norms(queries)[:, None] + squared_norms(rows) - 2 * queries @ rows.T, 0))


def _parts(length: int, work: int) -> list[slice]:
    size = -(-length // min(16, 1 + work // WORTH_SHARING))
    return [slice(start, start + size) for start in range(0, length, size)]


def _tiled(queries: np.ndarray, rows: np.ndarray, norms: np.ndarray) -> np.ndarray:
    best = np.full(len(queries), np.inf, np.float32)
    width = min(len(queries), 1024)
    height = TILE // width
    for left in range(0, len(queries), width):
        part = best[left : left + width]
        doubled = -2 * queries[left : left + width]
        for top in range(0, len(rows), height):
            # NumPy reduces quickly only along a long inner axis, so the longer side goes there.
            if len(part) >= 64:
                tile = rows[top : top + height] @ doubled.T
                tile += norms[top : top + height, None]
            else:
                tile = np.add((rows[top : top + height] @ doubled.T).T, norms[top : top + height], order="C").T
            np.minimum(part, tile.min(axis=0), out=part)
    return np.maximum(best + squared_norms(queries), 0)
