"""A covered, blinded, moved or different camera."""

import cv2
import numpy as np
from pydantic import Field

from ..memory.bank import Capacity
from ..video.mask import Mask
from .extractor import Sight
from .landmarks import SIZE, TILES
from .patches import Patches, Seen
from .signal import HeldOut, Positive, Scale, Signal

BLANK = 0.15


class Camera(Signal):
    name = "camera"
    headline = "Camera changed"
    meaning = (
        "The camera is covered, blinded or moved, or this is another camera. Nothing else can be judged meanwhile."
    )
    is_fault = True
    is_view = True

    flat: Positive = 4.0  # in squared grey levels a pixel; below it, gradients are sensor noise
    rows: int = Field(default=256, ge=1)
    # For the threshold. People move a view by about 0.4, and an unrelated view is about 1.4 away.
    limits: tuple[Positive, Positive] = (0.8, 1.1)

    def see(self, sight: Sight) -> Seen | None:
        # A view cannot be lost in a change that is not worth the encoder's time.
        return Seen.of(Patches.of_frame(self.view(sight.thumbnail, sight.mask)[None])) if sight.features else None

    def view(self, thumbnail: np.ndarray, mask: Mask) -> np.ndarray:
        """Which way the edges run in each part of the picture. People change a few parts, and light none."""
        picture = cv2.GaussianBlur(thumbnail.astype(np.float32), (0, 0), 0.8)
        dy, dx = np.gradient(picture)
        moments = cv2.merge([dx * dx - dy * dy, 2 * dx * dy, dx * dx + dy * dy])
        moments[cv2.dilate(mask.at(SIZE).astype(np.uint8), np.ones((5, 5), np.uint8)) > 0] = 0
        parts = cv2.resize(moments, TILES, interpolation=cv2.INTER_AREA)
        directions = parts[..., :2] / (parts[..., 2:] + self.flat)
        # The last entry gives a featureless picture a direction of its own.
        vector = np.append(directions, np.float32(0.3))
        return vector / np.linalg.norm(vector)

    def capacity(self, usual: Capacity) -> Capacity:
        return Capacity(rows=self.rows)

    def calibrate(self, held_out: HeldOut) -> Scale:
        distances = held_out.distances[self.name]
        limit = float(np.clip(1.5 * np.quantile(distances, held_out.share), *self.limits))
        usual = float(np.median(distances))
        centre = min(usual, 0.75 * limit)
        return Scale(centre, 1 / (limit - centre), usual)

    def level(self, distances: np.ndarray, scale: Scale) -> np.ndarray:
        return scale.gain * np.maximum(distances - scale.centre, 0)


def is_blank(views: np.ndarray) -> np.ndarray:
    """Which of the signal's vectors show next to nothing. Noise and a burned-in clock leave a few weak edges."""
    return np.abs(views[:, -1]) > BLANK
