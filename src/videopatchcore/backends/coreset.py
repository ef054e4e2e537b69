"""The greedy k-centre coreset: again and again, the row farthest from those chosen so far."""

import bisect
import itertools

import numpy as np

from .blas import single_threaded_blas
from .pool import Pool
from .search import TILE, WORTH_SHARING, squared_norms

SHORTLIST = 384


@single_threaded_blas()
def greedy_coreset(points: np.ndarray, count: int, pool: Pool) -> np.ndarray:
    """The indices of `count` points in the order chosen, starting with the first point.

    It chooses what the one-at-a-time loop would. Distances only shrink, so a stale one is an upper bound:
    the farthest points form a shortlist, picks inside it are safe while they beat the best bound outside it,
    and a point is brought up to date only when its bound could put it on the shortlist.
    """
    count = min(count, len(points))
    # Distances come from differences of dot products, which lose digits far from the origin.
    points = points - points.mean(axis=0, dtype=np.float64).astype(np.float32)
    norms = squared_norms(points)
    chosen = np.zeros(count, np.int64)
    # With a 1 after each point and its norm after each centre, a single product compares them.
    lifted = np.column_stack([points, np.ones_like(norms)])
    centres = np.empty((count, lifted.shape[1]), np.float32)
    bounds = squared_norms(points - points[0])
    bounds[0] = -1
    seen = np.ones(len(points), np.int64)  # how many centres each bound has taken into account
    size = 1

    rounds = [1]  # the number of centres after each round of picks

    def refresh(indices: np.ndarray, bar: float) -> None:
        """Lower each bound until it is exact, or below `bar`."""
        group, stale_from = indices[:0], seen[indices]
        for first, last in itertools.pairwise(rounds):
            if len(group := np.concatenate([group[bounds[group] >= bar], indices[stale_from == first]])):
                distances = _nearest_lifted(lifted, group, centres[first:last], pool) + norms[group]
                bounds[group], seen[group] = np.minimum(bounds[group], distances.clip(0)), last

    while size < count:
        reach = 4 * SHORTLIST
        while True:
            top, outside = _largest(bounds, reach)
            refresh(top, outside)
            if np.count_nonzero(bounds[top] >= outside) > min(SHORTLIST, len(top) - 1):
                break
            reach *= 2
        inner, bar = _largest(bounds[top], SHORTLIST)
        shortlist = top[inner]
        picks = shortlist[_pick(points[shortlist], bounds[shortlist], max(bar, outside), count - size)]
        chosen[size : size + len(picks)] = picks
        centres[size : size + len(picks)] = np.column_stack([-2 * points[picks], norms[picks]])
        bounds[picks] = -1
        size += len(picks)
        rounds.append(size)
    return chosen


def _nearest_lifted(lifted: np.ndarray, group: np.ndarray, centres: np.ndarray, pool: Pool) -> np.ndarray:
    def block(rows: np.ndarray) -> np.ndarray:
        return (centres @ lifted.take(rows, axis=0).T).min(axis=0)

    size = max(256, TILE // len(centres))
    blocks = [group[start : start + size] for start in range(0, len(group), size)]
    share = len(group) * centres.size >= WORTH_SHARING
    return np.concatenate(pool.spread(block, blocks) if share else [block(rows) for rows in blocks])


def _largest(values: np.ndarray, count: int) -> tuple[np.ndarray, float]:
    """The indices of the `count` largest values, ascending, and the largest value among the others."""
    if count >= len(values):
        return np.arange(len(values)), -np.inf
    order = np.argpartition(-values, count)
    return np.sort(order[:count]), float(values[order[count]])


def _pick(points: np.ndarray, bounds: np.ndarray, bar: float, most: int) -> list[int]:
    norms = squared_norms(points)
    between = np.maximum(norms[:, None] + norms - 2 * (points @ points.T), 0)
    np.fill_diagonal(between, -1)
    picks: list[int] = []
    while len(picks) < most and bounds[pick := int(bounds.argmax())] >= max(bar, 0):
        picks.append(pick)
        np.minimum(bounds, between[pick], out=bounds)
    return picks


def covering_prefix(ordered: np.ndarray, radius: float) -> int:
    """How many rows of a greedy order it takes until the next is within `radius` of one before it."""
    return bisect.bisect_left(
        range(len(ordered)),
        True,
        lo=min(1, len(ordered)),
        key=lambda size: squared_norms(ordered[:size] - ordered[size]).min() <= radius**2,
    )
