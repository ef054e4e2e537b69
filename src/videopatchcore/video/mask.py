"""The parts of the picture that are never looked at."""

import os
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from ..errors import UsageError
from .frame import Size
from .stills import read_picture

Region = str | os.PathLike[str] | Sequence[float]

MAX_SIDE = 1024
# Of the picture's longer side. A network sees this far beyond the patch that it describes.
SPILL = 0.05


class Mask:
    """Covers the whole frame at any resolution. True is ignored."""

    def __init__(self, ignored: np.ndarray) -> None:
        self.ignored = ignored.astype(bool)
        self._scaled: dict[Size, np.ndarray] = {}

    @classmethod
    def of(cls, regions: Sequence[Region], size: Size) -> Mask:
        """From rectangles (x, y, width, height in pixels) and pictures (white is ignored)."""
        if not regions:
            return cls(np.zeros((1, 1)))
        ignored = np.zeros(size[::-1], bool)
        for region in [regions] if isinstance(regions, str | os.PathLike) else regions:
            if isinstance(region, str | os.PathLike) and Path(region).is_file():
                ignored |= _from_picture(Path(region), size)
            else:
                x, y, width, height = _rectangle(region, size)
                ignored[y : y + height, x : x + width] = True
        if ignored.mean() > 0.95:
            raise UsageError("The ignored regions cover the whole picture (in a mask, white is ignored).")
        scale = min(1, MAX_SIDE / max(size))
        return cls(cls(ignored).at((round(size[0] * scale), round(size[1] * scale))))

    def at(self, size: Size) -> np.ndarray:
        """True wherever a pixel of that size touches an ignored one."""
        if size not in self._scaled:
            share = cv2.resize(self.ignored.astype(np.float32), size, interpolation=cv2.INTER_AREA)
            self._scaled[size] = share > 0
        return self._scaled[size]

    def widened(self) -> Mask:
        """With the surroundings that look odd because something inside does."""
        side = 2 * round(SPILL * max(self.ignored.shape)) + 1
        return Mask(cv2.dilate(self.ignored.astype(np.uint8), np.ones((side, side), np.uint8)))

    def paint(self, picture: np.ndarray) -> np.ndarray:
        """Grey out the ignored pixels, in place: a network sees far beyond the patch that it describes."""
        if self.ignored.size > 1:
            picture[self.at((picture.shape[1], picture.shape[0]))] = 114
        return picture

    def hides(self, boxes: np.ndarray) -> np.ndarray:
        """Which boxes (fractions of the frame) have their centre in an ignored region."""
        height, width = self.ignored.shape
        centres = ((boxes[:, :2] + boxes[:, 2:]) / 2 * (width, height)).astype(int)
        return self.ignored[centres[:, 1].clip(0, height - 1), centres[:, 0].clip(0, width - 1)]


def _rectangle(region: Region, size: Size) -> tuple[int, int, int, int]:
    try:
        parts = os.fspath(region).split(",") if isinstance(region, str | os.PathLike) else region
        x, y, width, height = (round(float(part)) for part in parts)
    except ValueError, TypeError, OverflowError:
        raise UsageError(f"Cannot ignore {region!r}: it is neither X,Y,W,H nor a picture file.") from None
    if not (0 <= x < size[0] and 0 <= y < size[1] and width > 1 and height > 1):
        raise UsageError(
            f"Cannot ignore {region!r}: X,Y,W,H must be a rectangle in pixels of the {size[0]} x {size[1]} frame."
        )
    return x, y, width, height


def _from_picture(path: Path, size: Size) -> np.ndarray:
    picture = read_picture(path, cv2.IMREAD_GRAYSCALE)
    if picture is None:
        raise UsageError(f"The mask {path} is not a readable picture.")
    height, width = picture.shape
    if abs(width / height * size[1] / size[0] - 1) > 0.05:
        raise UsageError(f"The mask {path} is {width} x {height}, but the footage is {size[0]} x {size[1]}.")
    if picture.max() < 128:
        raise UsageError(f"The mask {path} has no white in it, so it would ignore nothing.")
    return cv2.resize(picture, size, interpolation=cv2.INTER_NEAREST) >= 128
