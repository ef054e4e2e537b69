"""A fingerprint of the view, which tells a covered, blinded, moved or different camera from an incident."""

import cv2
import numpy as np

from ..video.mask import Mask
from .patches import Patches

CAMERA = "camera"

VIEW_SIZE = (96, 64)
GRID = (12, 8)
# Squared grey levels a pixel. Below it, gradients are sensor noise.
FLAT = 4.0


def view_of(gray: np.ndarray, mask: Mask) -> Patches:
    """Which way the edges run in each part of the picture, whatever their contrast.

    People change a few parts, and light changes none. Two unrelated views are about 1.4 apart.
    """
    small = cv2.resize(gray, VIEW_SIZE, interpolation=cv2.INTER_AREA)
    picture = cv2.GaussianBlur(mask.paint(small).astype(np.float32), (0, 0), 0.8)
    dy, dx = np.gradient(picture)
    moments = np.dstack([dx * dx - dy * dy, 2 * dx * dy, dx * dx + dy * dy])
    moments[cv2.dilate(mask.at(VIEW_SIZE).astype(np.uint8), np.ones((5, 5), np.uint8)) > 0] = 0
    parts = cv2.resize(moments, GRID, interpolation=cv2.INTER_AREA)
    directions = parts[..., :2] / (parts[..., 2:] + FLAT)
    # The last entry gives a featureless picture a direction of its own.
    vector = np.append(directions, np.float32(0.3))
    return Patches.of_frame((vector / np.linalg.norm(vector))[None])
