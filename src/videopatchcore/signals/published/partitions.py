"""The published pooling, from feature maps to patches. It runs on NumPy arrays and PyTorch tensors alike.

Every average in it is linear, so each chain of them is one small matrix. Maps have their channels last.
"""

from functools import cache

import numpy as np

from ...backends.runtime import Array, beside, library_of
from ...errors import UsageError


def split_pooling(available: int, channels: int) -> np.ndarray:
    """The matrix that averages each of `channels` runs of consecutive channels."""
    if channels > available:
        raise UsageError(f"The setting channels cannot be {channels}: the encoder has {available}.")
    return _adaptive_average(available, channels).T


def local_features(layer2: Array, layer3: Array, pooling: np.ndarray) -> Array:
    """(n, h, w, c2) and (n, h/2, w/2, c3) to (n, h, w, c'), where `pooling` is (c2 + c3, c')."""
    side, first = layer2.shape[1], layer2.shape[3]
    # Channels are pooled first, which leaves a fraction of the data for the rest.
    return _smooth(_mix(layer2, pooling[:first]), side) + _smooth(_mix(layer3, pooling[first:]), side)


def spatial_patches(features: Array) -> Array:
    """(objects, d, h, w, c) to (objects, h/4 * w/4, c)."""
    pooled = features.mean(1) + library_of(features).amax(features, 1)
    count, height, width, channels = pooled.shape
    cells = pooled.reshape(count, height // 4, 4, width // 4, 4, channels).mean((2, 4))
    return cells.reshape(count, -1, channels)


def temporal_patches(features: Array) -> tuple[Array, Array]:
    """(objects, d, h, w, c) to (objects, d - 1, c), as memorized and as queried."""
    change = features[:, 1:] - features[:, :-1]
    return change.mean((2, 3)), library_of(change).amax(change, (2, 3))


def global_features(layer2: Array, layer3: Array) -> Array:
    """The maps of d frames to (d, c2 + c3)."""
    xp = library_of(layer2)
    maps = xp.concat([_smooth(layer, layer3.shape[1]) for layer in (layer2, layer3)], axis=3)
    return maps.mean((1, 2)) + xp.amax(maps, (1, 2))


def highlevel_patches(features: Array) -> Array:
    """Temporal pyramid pooling of (d, c)."""
    xp = library_of(features)

    def down(rows: Array) -> Array:
        return xp.maximum(rows[:-1], rows[1:])

    def up(rows: Array) -> Array:
        # Adaptive max pooling to one more row looks at each pair of neighbours, and at both ends alone.
        return xp.concat([rows[:1], down(rows), rows[-1:]])

    return features + up(down(features) + up(down(down(features))))


def _mix(maps: Array, matrix: np.ndarray) -> Array:
    return (maps.reshape(-1, maps.shape[3]) @ beside(matrix, maps)).reshape(*maps.shape[:3], -1)


def _smooth(maps: Array, side: int) -> Array:
    """3 x 3 average pooling without padding, then adaptive average pooling to `side`."""
    count, size, _, channels = maps.shape
    matrix = beside(_smoothing(size, side), maps)
    return matrix @ (matrix @ maps.reshape(count, size, -1)).reshape(count, side, size, channels)


@cache
def _smoothing(size: int, side: int) -> np.ndarray:
    window = sum(np.eye(size - 2, size, offset, np.float32) for offset in range(3)) / 3
    return _adaptive_average(size - 2, side) @ window


@cache
def _adaptive_average(size: int, result: int) -> np.ndarray:
    matrix = np.zeros((result, size), np.float32)
    for row in range(result):
        start, end = row * size // result, -(-(row + 1) * size // result)
        matrix[row, start:end] = 1 / (end - start)
    return matrix
