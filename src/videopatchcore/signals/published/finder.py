"""Where a clip's objects come from: a detector, or box files."""

from functools import lru_cache

import numpy as np

from ...video.clips import Clip
from ...video.frame import Frame
from ...video.mask import Mask
from .boxes import BoxFiles, read_mot
from .detectors import ObjectDetector

NO_BOXES = np.zeros((0, 5), np.float32)


class Finder:
    def __init__(self, files: BoxFiles, detector: ObjectDetector | None, mask: Mask) -> None:
        """Without a detector, the boxes are read from `files`."""
        self.files = files
        self._detector = detector
        self._mask = mask
        self._read = lru_cache(maxsize=1)(read_mot)

    def find(self, clip: Clip, key: Frame) -> np.ndarray:
        """Rows of x1, y1, x2, y2 in pixels of `key`, and confidence."""
        if self._detector:
            return self._detector(self._mask.paint(key.rgb()))
        by_frame = self._read(self.files.file_for(key.segment))
        # A file made for another clip length has its boxes on other frames.
        indices = [frame.index for frame in (key, *clip.frames) if frame.segment.number == key.segment.number]
        indices.sort(key=lambda index: abs(index - key.index))
        return next((by_frame[index] for index in indices if index in by_frame), NO_BOXES)
