"""The projection under which distances between cells mean "unfamiliar"."""

from collections.abc import Sequence

import numpy as np

from ..threads import spread

# How much more a direction is discounted for changing under compression than for varying in normal footage.
NOISE_WEIGHT = 2


def whitening(cells: Sequence[np.ndarray], noise: np.ndarray, dimensions: int) -> dict[str, np.ndarray]:
    """The strongest directions of normal `cells`, scaled alike, so that a typical cell is about 1 long.

    Scaling up weak directions is what makes rare things stand out, but compression lives there too.
    `noise` holds what compression does to some cells, and the directions that it moves are turned down.
    """
    mean = np.mean([table.mean(axis=0) for table in cells], axis=0)

    def scatter(tables: Sequence[np.ndarray]) -> np.ndarray:
        centred = np.concatenate(tables) - mean
        return centred.T @ centred

    covariance = sum(spread(scatter, [cells[start : start + 8] for start in range(0, len(cells), 8)]))
    variances, directions = np.linalg.eigh(covariance / np.float32(sum(map(len, cells))))
    variances, directions = variances[-dimensions:], directions[:, -dimensions:]
    # A plain scene has fewer real directions than that, and the others must not magnify nothing.
    projection = directions / np.sqrt(np.maximum(variances, 1e-4 * variances.sum() + 1e-12))
    moved = noise @ projection
    amounts, directions = np.linalg.eigh(moved.T @ moved / len(moved))
    projection = projection @ (directions / np.sqrt((1 + NOISE_WEIGHT * amounts.clip(0)) * len(amounts)))
    return {"mean": mean, "whitening": projection.astype(np.float32)}
