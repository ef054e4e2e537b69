"""Whether a view's details are still in their places. Shadows add edges to a view, but take none away."""

from collections.abc import Sequence

import cv2
import numpy as np

SIZE = (96, 64)
TILES = (12, 8)
# A tile has kept its details if they are this strong still. The view is there if this share of the tiles has.
KEPT = 0.4
MOST = 0.65


def thumbnail(picture: np.ndarray) -> np.ndarray:
    return cv2.resize(picture, SIZE, interpolation=cv2.INTER_AREA)


def landmarks(pictures: Sequence[np.ndarray]) -> np.ndarray:
    """The details that most of these grey pictures share."""
    return np.median([_details(thumbnail(picture)) for picture in pictures], axis=0).astype(np.float32)


def are_in_place(known: np.ndarray, small: np.ndarray) -> bool:
    """`small` is a thumbnail."""
    strengths, shared = (
        cv2.resize(known * other, TILES, interpolation=cv2.INTER_AREA) for other in (known, _details(small))
    )
    detailed = strengths > np.median(strengths)
    return bool(detailed.any() and np.mean(shared[detailed] > KEPT * strengths[detailed]) >= MOST)


def _details(small: np.ndarray) -> np.ndarray:
    # Light multiplies, so in logarithms it only adds.
    logs = np.log(small + np.float32(8))
    return logs - cv2.GaussianBlur(logs, (0, 0), 1.5)
