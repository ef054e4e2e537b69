"""The projection under which distances between cells mean "unfamiliar"."""

from collections.abc import Sequence

import numpy as np

from ..backends.pool import Pool
from ..backends.runtime import Array, library_of

# How much more a direction is discounted for changing under compression, and with the gain, than for varying in
# normal footage.
NOISE_WEIGHT = 2
GAIN_WEIGHT = 5
# How much the part of a cell that the kept directions miss counts, against their typical length of 1.
REMAINDER_WEIGHT = 0.4

PARTS = ("mean", "basis", "scaling", "remainder_scale")


def whitening(
    cells: Sequence[np.ndarray], noise: np.ndarray, gain: np.ndarray, dimensions: int, pool: Pool
) -> dict[str, np.ndarray]:
    """The strongest directions of normal `cells`, scaled alike, so that a typical cell is about 1 long.

    Scaling up weak directions is what makes rare things stand out, but compression lives there too.
    `noise` and `gain` hold what it and a change of exposure do to some cells. The directions that they move are
    turned down.
    """
    mean = np.mean([table.mean(axis=0) for table in cells], axis=0)

    def scatter(tables: Sequence[np.ndarray]) -> np.ndarray:
        centred = np.concatenate(tables) - mean
        return centred.T @ centred

    covariance = sum(pool.spread(scatter, [cells[start : start + 8] for start in range(0, len(cells), 8)]))
    variances, basis = np.linalg.eigh(covariance / np.float32(sum(map(len, cells))))
    # A plain scene has fewer real directions than are kept, and the others must not magnify nothing.
    total = variances.sum() + 1e-12
    left_out = max(variances[:-dimensions].sum(), 0.1 * total)
    scales = np.maximum(variances[-dimensions:], 1e-4 * total) ** -0.5
    moved = np.concatenate([NOISE_WEIGHT**0.5 * noise, GAIN_WEIGHT**0.5 * gain]) @ basis[:, -dimensions:] * scales
    amounts, directions = np.linalg.eigh(moved.T @ moved / len(noise))
    scaling = scales[:, None] * directions / np.sqrt((1 + amounts.clip(0)) * len(amounts))
    parts = (mean, basis[:, -dimensions:], scaling, [REMAINDER_WEIGHT / np.sqrt(left_out)])
    return {name: np.array(part, np.float32, order="C") for name, part in zip(PARTS, parts, strict=True)}


def fits_together(arrays: dict[str, np.ndarray], channels: int) -> bool:
    if not set(arrays) >= set(PARTS):
        return False
    kept = arrays["scaling"].shape[:1]
    return [arrays[name].shape for name in PARTS] == [(channels,), (channels, *kept), 2 * kept, (1,)]


def whiten(cells: Array, mean: Array, basis: Array, scaling: Array, remainder_scale: Array) -> Array:
    """One more column holds how much of each cell the basis misses: what is truly new lies mostly there."""
    centred = cells - mean
    known = centred @ basis
    remainder = abs((centred * centred).sum(1) - (known * known).sum(1)) ** 0.5
    return library_of(cells).concat([known @ scaling, remainder[:, None] * remainder_scale], axis=1)
