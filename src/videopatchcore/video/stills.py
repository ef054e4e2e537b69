"""Picture files, and folders of them that make a video."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from ..errors import InputError
from .frame import Frame, check_size
from .header import Header
from .segment import Gap, Segment
from .source import EVERYTHING, OnGap, Stretch, fingerprint_files, ignore_gap, wrap_array


def read_picture(path: Path, mode: int) -> np.ndarray | None:
    """None if it cannot be read. `mode` is one of OpenCV's."""
    try:
        # Pillow reads the header alone, and OpenCV cannot. The few kinds that only OpenCV knows are checked late.
        with suppress(OSError, ValueError), Image.open(path) as header:
            check_size(str(path), header.size)
        return cv2.imdecode(np.fromfile(path, np.uint8), mode)
    except Image.DecompressionBombError:
        raise InputError(f"{path}: the picture is above 8192 x 8192.") from None
    except OSError:
        return None
    except cv2.error as error:
        if error.code == cv2.Error.StsNoMem:
            raise MemoryError from error
        return None


class FrameFolder:
    def __init__(self, name: str, pictures: Sequence[Path], fps: float) -> None:
        self.name = name
        self.path: Path | None = Path(name)
        self._pictures = pictures
        self._fps = fps

    def header(self) -> Header:
        return Header(self._fps, len(self._pictures) / self._fps)

    def stored_frames(self) -> int:
        return len(self._pictures)

    def fingerprint(self) -> str:
        return fingerprint_files(self._pictures)

    def frames(self, stretches: Sequence[Stretch] = EVERYTHING, on_gap: OnGap = ignore_gap) -> Iterator[Frame]:
        step, last = 1 / self._fps, -1
        unreadable = 0
        for start_s, end_s in stretches:
            first = max(last + 1, math.ceil(start_s * self._fps - 1e-6))
            for index in range(first, math.ceil(min(end_s * self._fps, len(self._pictures)) - 1e-6)):
                picture = read_picture(self._pictures[index], cv2.IMREAD_COLOR_RGB)
                if picture is None:
                    unreadable += 1
                    reason = f"{self._pictures[index].name} is not a readable picture"
                    on_gap(Gap(self.name, index * step, (index + 1) * step, reason))
                    continue
                image = wrap_array(self.name, picture)
                yield Frame(image, Segment(self.name), index, index * step, step, resumed=index != last + 1)
                last = index
        if unreadable == len(self._pictures):
            raise InputError(f"{self.name} holds no readable picture.")
