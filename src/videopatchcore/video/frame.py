"""A decoded frame, converted only when and at the size that somebody asks for."""

import threading
from dataclasses import dataclass, field, replace
from fractions import Fraction

import av
import av.filter
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from ..errors import InputError

Size = tuple[int, int]  # width, height

MAX_PIXELS = 8192 * 8192

_local = threading.local()


def check_size(name: str, size: Size) -> None:
    if size[0] * size[1] > MAX_PIXELS:
        raise InputError(f"{name}: a picture of {size[0]} x {size[1]} is above 8192 x 8192.")


@dataclass(frozen=True)
class Gap:
    """A stretch of a video that was not seen."""

    video: str
    start_s: float
    end_s: float
    reason: str


@dataclass(frozen=True, slots=True)
class Frame:
    image: av.VideoFrame
    index: int
    time_s: float
    duration_s: float
    resumed: bool = False  # the frame before it was not seen
    pixel_aspect: float = 1.0
    _grays: dict[Size, np.ndarray] = field(default_factory=dict, repr=False, compare=False)

    @property
    def size(self) -> Size:
        """Of the upright picture."""
        width, height = self.image.width, self.image.height
        return (height, width) if self._turns % 2 else (width, height)

    @property
    def aspect(self) -> float:
        """Width over height, as displayed."""
        stored = self.image.width * self.pixel_aspect / self.image.height
        return 1 / stored if self._turns % 2 else stored

    def after_gap(self) -> "Frame":
        return replace(self, resumed=True)

    def rgb(self, size: Size | None = None) -> np.ndarray:
        return self._convert("rgb24", size or self.size)

    def gray(self, size: Size) -> np.ndarray:
        # Neighbouring clips ask again, and at 4K shrinking costs a third as much as decoding.
        if size not in self._grays:
            self._grays[size] = self._convert("gray", size)
        return self._grays[size].copy()

    @property
    def _turns(self) -> int:
        return round(self.image.rotation / 90) % 4

    def _convert(self, layout: str, size: Size) -> np.ndarray:
        width, height = size[::-1] if self._turns % 2 else size
        # Unless shrinking blends an interlaced picture's two fields, their combing would look unfamiliar.
        combed = self.image.interlaced_frame and 2 * height > self.image.height
        rows = self.image.height if combed else height
        # Setting a scaler up costs more than running it, and one cannot be shared between threads.
        scaler = _local.__dict__.setdefault(f"{layout} {width} {rows}", VideoReformatter())
        image = _as_progressive(self.image) if self.image.interlaced_frame else self.image
        picture = scaler.reformat(image, width, rows, layout, interpolation="AREA", threads=1).to_ndarray()
        if combed:
            picture = cv2.resize(
                cv2.GaussianBlur(picture, (1, 3), 0), (width, height), interpolation=cv2.INTER_AREA
            )
        return np.array(np.rot90(picture, self._turns), order="C")


def _as_progressive(image: av.VideoFrame) -> av.VideoFrame:
    """The same pixels. FFmpeg 9 would scale each field apart, and refuses fields of odd height."""
    graph = av.filter.Graph()
    graph.threads = 1
    source = graph.add_buffer(width=image.width, height=image.height, format=image.format, time_base=Fraction(1))
    graph.link_nodes(source, graph.add("setfield", "prog"), graph.add("buffersink")).configure()
    graph.vpush(image)
    return graph.vpull()
