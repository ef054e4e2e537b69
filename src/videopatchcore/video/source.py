"""What every kind of input offers, and the simplest kind: arrays."""

import hashlib
import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol, runtime_checkable

import av
import numpy as np

from ..errors import InputError
from .frame import Frame, check_size
from .header import Header
from .segment import Gap, Segment

Stretch = tuple[float, float]  # start and end, in seconds
OnGap = Callable[[Gap], None]

ARRAYS = "<arrays>"
EVERYTHING: Sequence[Stretch] = ((0.0, math.inf),)


def ignore_gap(gap: Gap) -> None:
    pass


@runtime_checkable
class Video(Protocol):
    name: str  # as the user gave it
    path: Path | None

    def header(self) -> Header:
        """Estimates that need no decoding."""

    def stored_frames(self) -> int:
        """Counted without decoding, but it may read all of a file."""

    def fingerprint(self) -> str:
        """Tells this footage from other footage, wherever it is stored."""

    def frames(self, stretches: Sequence[Stretch] = EVERYTHING, on_gap: OnGap = ignore_gap) -> Iterator[Frame]:
        """The frames inside `stretches`, which are in order."""


def stamp_of(video: Video) -> object:
    """Changes whenever the video might have. Unlike a fingerprint, it is of no use on another machine."""
    try:
        return video.name, video.header().fps, video.fingerprint(), video.path and file_stamps(video.path)
    except InputError, OSError:
        return video.name


def file_stamps(path: Path) -> list[tuple[str, int, int]]:
    files = sorted(path.iterdir()) if path.is_dir() else [path] * path.exists()
    return [(str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file()]


def fingerprint_files(paths: Sequence[Path]) -> str:
    """Hashes a bounded sample, so that a terabyte costs no more than a megabyte."""
    digest = hashlib.sha256(str(len(paths)).encode())
    for path in paths[:: max(1, len(paths) // 8)]:
        # What cannot be read is reported when it is decoded, and opening a pipe would wait for ever.
        if not os.path.isfile(path):  # noqa: PTH113 (it must not raise)
            continue
        with suppress(OSError), path.open("rb") as file:
            digest.update(str(size := path.stat().st_size).encode())
            for offset in range(0, size, max(1 << 14, size // 16)):
                file.seek(offset)
                digest.update(file.read(1 << 14))
    return digest.hexdigest()[:16]


class Arrays:
    """RGB arrays from the caller. They can be read once."""

    def __init__(self, pictures: Iterable[np.ndarray], fps: float) -> None:
        self.name = ARRAYS
        self.path: Path | None = None
        self._pictures = pictures
        self._fps = fps

    def header(self) -> Header:
        return Header(self._fps, None)

    def stored_frames(self) -> int:
        return 0

    def fingerprint(self) -> str:
        return ""

    def frames(self, stretches: Sequence[Stretch] = EVERYTHING, on_gap: OnGap = ignore_gap) -> Iterator[Frame]:
        segment = Segment(self.name)
        for index, picture in enumerate(self._pictures):
            time_s = index / self._fps
            if time_s >= stretches[-1][1]:
                return
            if any(start_s <= time_s + 1e-6 < end_s for start_s, end_s in stretches):
                yield Frame(wrap_array(self.name, np.asarray(picture)), segment, index, time_s, 1 / self._fps)


def wrap_array(name: str, picture: np.ndarray, layout: str = "rgb24") -> av.VideoFrame:
    if picture.dtype != np.uint8 or picture.ndim != 3 or picture.shape[2] != 3 or not picture.size:
        raise InputError(
            f"{name}: a frame must be a height x width x 3 array of uint8, not {picture.shape} of {picture.dtype}."
        )
    check_size(name, (picture.shape[1], picture.shape[0]))
    # A copy, because callers reuse their buffers.
    return av.VideoFrame.from_numpy_buffer(np.array(picture, order="C"), layout)
