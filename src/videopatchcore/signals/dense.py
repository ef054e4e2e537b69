"""The real-time extractor: at most one encoder pass for each clip, whatever the crowd."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from ..backends.canvas import BLOCK
from ..backends.runtime import Runtime, to_numpy
from ..errors import UsageError, VpcError
from ..video.clips import Clip, ClipShape
from ..video.frame import Frame, Size
from ..video.mask import Mask
from .exposure import Exposure
from .extractor import Basis, Extractor, Reader, Sight
from .glances import REFRESH_S, Glances
from .grid import CELL, cell_boxes
from .landmarks import SIZE as LANDMARKS_SIZE
from .patches import Seen
from .stillness import LONGEST_S, STANDING_S, Busy, Stillness, StillnessWatcher, blocks_of
from .whitening import PARTS, fits_together, whiten
from .windows import Windows

# A picture is still while no 4 x 4 block differs by more grey levels from the last one that was not.
STILL = 5


class CellExtractor(Extractor):
    """`cells` has a whitened patch for each window of 2 x 2 cells. `moving` and `standing` have some of them."""

    def __init__(self, basis: Basis, runtime: Runtime, shape: ClipShape, *, colour: bool, glance_s: float) -> None:
        if not fits_together(basis.arrays, runtime.channels):
            raise VpcError("The model's whitening does not fit its encoder: fit it again.")
        self.shape = shape
        self._colour = colour
        self._glance_s = glance_s
        self._runtime = runtime
        self._size = basis.encoder.record.size
        self._mask = basis.mask
        self._whitening = [runtime.hold(basis.arrays[name]) for name in PARTS]
        self._visible = visible_windows(self._size, basis.mask)
        self._boxes = cell_boxes(self._size, 2)[self._visible]
        self._ignored = basis.mask.at((self._size[0] // CELL, self._size[1] // CELL))
        self._watches_standing = "usual" in basis.arrays
        busy = basis.arrays.get("busy", np.zeros(0))
        self._busy = Busy(busy > 0, basis.arrays["median"]) if busy.any() else None
        self.history_s = REFRESH_S + STANDING_S + (LONGEST_S if self._busy else 0)
        shapes = {
            "light": (2, *self._ignored.shape),
            "busy": self._ignored.shape,
            "median": (self._size[1] // BLOCK, self._size[0] // BLOCK),
            "usual": (len(self._boxes), len(basis.arrays["scaling"]) + 1),
            "landmarks": LANDMARKS_SIZE[::-1],
        }
        for name, sides in shapes.items():
            if name in basis.arrays and basis.arrays[name].shape != sides:
                raise VpcError(f"The model's record of {name} does not fit its encoder: fit it again.")
        light = basis.arrays.get("light")  # models of format 1 have none
        self._exposure = None if light is None else Exposure(light, self._ignored)

    def reader(self, whole: Collection[int] = ()) -> Reader:
        return _CellReader(self)

    def glances(self) -> Glances:
        return Glances(self._glance_s, watches_standing=self._watches_standing)

    def picture(self, frame: Frame) -> np.ndarray:
        return picture_of(frame, self._size, self._mask, colour=self._colour)

    def curve(self, picture: np.ndarray) -> np.ndarray | None:
        return self._exposure.curve(picture) if self._exposure else None

    def toned(self, picture: np.ndarray, curve: np.ndarray | None) -> np.ndarray:
        return picture if curve is None else self._mask.paint(cv2.LUT(picture, curve))

    def plain(self, clip: Clip, stillness: Stillness, curve: np.ndarray | None, *, still: bool) -> Sight:
        """Without features."""
        return Sight(clip, self._mask, self._size, {}, still, curve, stillness, self._busy)

    def windows(self) -> Windows:
        return Windows(self._runtime, self._whitening, np.flatnonzero(self._visible), self._boxes)

    def encoded(self, sight: Sight, work: Callable[[], Seen], standing: np.ndarray | None) -> Sight:
        """`standing` has the windows for that feature, if it is due."""
        assert sight.stillness
        cells = work()
        features = {"cells": cells, "moving": cells.only(sight.stillness.moving_windows[self._visible])}
        if standing is not None:
            features["standing"] = cells.only(standing[self._visible])
        return replace(sight, features=features, still=False)

    def adopt(self, portable: np.ndarray) -> np.ndarray:
        return to_numpy(whiten(self._runtime.hold(portable.astype(np.float32)), *self._whitening))


class _CellReader(Reader):
    def __init__(self, extractor: CellExtractor) -> None:
        self._extractor = extractor
        self._glances, self._windows = extractor.glances(), extractor.windows()
        self._watcher: StillnessWatcher | None = None
        self._blocks = self._toned = self._gray = np.zeros(0)  # of the last picture that changed
        self._curve: np.ndarray | None = None

    def job(self, clip: Clip) -> Sight | Callable[[], Sight]:
        extractor, time_s = self._extractor, clip.key.at_s
        if not clip.before:
            self._glances, self._watcher = extractor.glances(), None
        picture = extractor.picture(clip.key)
        blocks = blocks_of(picture)
        if has_changed := self._glances.must_refresh(time_s) or cv2.absdiff(blocks, self._blocks).max() > STILL:
            self._blocks, self._curve = blocks, extractor.curve(picture)
            self._toned = blocks if self._curve is None else blocks_of(extractor.toned(picture, self._curve))
            self._gray = in_gray(self._toned)
        if self._watcher is None:
            first = extractor.toned(extractor.picture(clip.frames[0]), self._curve)
            self._watcher = StillnessWatcher(in_gray(blocks_of(first)), clip.frames[0].at_s)

        stillness = self._watcher.add(picture, self._gray, time_s)
        sight = extractor.plain(clip, stillness, self._curve, still=not has_changed)
        if glance := self._glances.next(stillness, self._toned, time_s):
            work = self._windows.job(extractor.toned(picture, self._curve), glance.changed)
            return partial(extractor.encoded, sight, work, glance.standing)
        return (lambda: sight) if has_changed else sight


def in_gray(picture: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) if picture.ndim == 3 else picture


def visible_windows(size: Size, mask: Mask) -> np.ndarray:
    visible = ~mask.hides(cell_boxes(size, 2))
    if not visible.any():
        raise UsageError("The ignored regions leave too little of the picture to look at.")
    return visible


def picture_of(frame: Frame, size: Size, mask: Mask, *, colour: bool) -> np.ndarray:
    # In colour, every new jacket is a novelty, and so is every drift of the white balance.
    return mask.paint(frame.rgb(size) if colour else frame.gray(size))
