"""Exact nearest-neighbour distances."""

import numpy as np

from ..threads import spread

# Distances are made in tiles that stay in a core's cache.
TILE = 1 << 17
# Multiply-adds below which handing work to other threads costs more than it saves.
WORTH_SHARING = 1 << 27
LEADERS = 4


def squared_norms(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)


def nearest_squared(queries: np.ndarray, rows: np.ndarray, norms: np.ndarray) -> np.ndarray:
    """Each query's squared distance to its nearest row. A row whose norm is infinite is left out."""
    if len(queries) > len(rows):
        parts = _parts(len(queries), queries.size * len(rows))
        return np.concatenate(spread(lambda part: _tiled(queries[part], rows, norms), parts))
    parts = _parts(len(rows), rows.size * max(len(queries), 16))
    return np.min(spread(lambda part: _tiled(queries, rows[part], norms[part]), parts), axis=0)


def nearest_row(query: np.ndarray, rows: np.ndarray, norms: np.ndarray) -> int:
    return int(np.argmin(norms - 2 * (rows @ query)))


def farthest(queries: np.ndarray, rows: np.ndarray, norms: np.ndarray) -> tuple[int, float]:
    """The query whose nearest row is farthest away, and that distance.

    Any row bounds a query's distance from above, and any finished query bounds the answer from below,
    so most queries drop out after the first few rows. That is quickest if those rows are well spread.
    """
    done = min(len(rows), max(256, len(rows) // 256))
    bounds = nearest_squared(queries, rows[:done], norms[:done])
    alive = np.argsort(-bounds)
    leaders, alive = alive[:LEADERS], alive[LEADERS:]
    if done < len(rows):
        rest = nearest_squared(queries[leaders], rows[done:], norms[done:])
        bounds[leaders] = np.minimum(bounds[leaders], rest)
    best = bounds[leaders].max()
    while done < len(rows) and len(alive := alive[bounds[alive] > best]):
        block = slice(done, 2 * done)
        bounds[alive] = np.minimum(bounds[alive], nearest_squared(queries[alive], rows[block], norms[block]))
        done *= 2
    winner = int(bounds.argmax())
    query = queries[winner]
    if bounds[winner] < 0.1 * (query @ query):
        # Differences of dot products lose digits when the distance is small beside the vectors.
        return winner, float(np.linalg.norm(query - rows[nearest_row(query, rows, norms)]))
    return winner, float(np.sqrt(bounds[winner]))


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
