"""A decoded frame, converted only when and at the size that somebody asks for."""

import math
import threading
from dataclasses import dataclass, field, replace
from fractions import Fraction

import av
import av.filter
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from ..errors import InputError
from .segment import Segment, Stamp

Size = tuple[int, int]  # width, height

MAX_PIXELS = 8192 * 8192

_local = threading.local()


def check_size(name: str, size: Size) -> None:
    if size[0] * size[1] > MAX_PIXELS:
        raise InputError(f"{name}: a picture of {size[0]} x {size[1]} is above 8192 x 8192.")


@dataclass(frozen=True)
class Display:
    """How a stored picture is meant to be shown: mirrored first, and then turned."""

    pixel_aspect: float = 1.0
    mirrored: bool = False
    turns: int = 0  # quarters, anticlockwise

    @classmethod
    def of(cls, image: av.VideoFrame, pixel_aspect: float) -> Display:
        matrix = image.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls(pixel_aspect)
        (a, b, _), (c, d, _), _ = np.frombuffer(bytes(matrix), np.int32).reshape(3, 3).tolist()
        mirrored = a * d - b * c < 0
        if mirrored:
            a, b = -a, -b
        return cls(pixel_aspect, mirrored, round(-math.atan2(b, a) / (math.pi / 2)) % 4)


@dataclass(frozen=True, slots=True)
class Frame:
    image: av.VideoFrame
    segment: Segment
    index: int  # this and the next count from the start of its own video
    time_s: float
    duration_s: float
    resumed: bool = False  # the frame before it was not seen
    display: Display = field(default_factory=Display)
    _grays: dict[Size, np.ndarray] = field(default_factory=dict, repr=False, compare=False)

    @property
    def stamp(self) -> Stamp:
        return Stamp(self.segment, self.index, self.time_s)

    @property
    def at_s(self) -> float:
        """On the timeline."""
        return self.segment.offset_s + self.time_s

    @property
    def size(self) -> Size:
        """Of the upright picture."""
        width, height = self.image.width, self.image.height
        return (height, width) if self.display.turns % 2 else (width, height)

    @property
    def aspect(self) -> float:
        """Width over height, as displayed."""
        stored = self.image.width * self.display.pixel_aspect / self.image.height
        return 1 / stored if self.display.turns % 2 else stored

    def after_gap(self) -> Frame:
        return replace(self, resumed=True)

    def rgb(self, size: Size | None = None) -> np.ndarray:
        return self._convert("rgb24", size or self.size)

    def gray(self, size: Size) -> np.ndarray:
        # Neighbouring clips ask again, and at 4K shrinking costs a third as much as decoding.
        if size not in self._grays:
            self._grays[size] = self._convert("gray", size)
        return self._grays[size].copy()

    def _convert(self, layout: str, size: Size) -> np.ndarray:
        width, height = size[::-1] if self.display.turns % 2 else size
        # Unless shrinking blends an interlaced picture's two fields, their combing would look unfamiliar.
        combed = self.image.interlaced_frame and 2 * height > self.image.height
        rows = self.image.height if combed else height
        # Setting a scaler up costs more than running it, and one cannot be shared between threads.
        if not (scaler := _local.__dict__.get(key := f"{layout} {width} {rows}")):
            scaler = _local.__dict__[key] = VideoReformatter()
        image = _as_progressive(self.image) if self.image.interlaced_frame else self.image
        picture = scaler.reformat(image, width, rows, layout, interpolation="AREA", threads=1).to_ndarray()
        if combed:
            picture = cv2.resize(
                cv2.GaussianBlur(picture, (1, 3), 0), (width, height), interpolation=cv2.INTER_AREA
            )
        if self.display.mirrored:
            picture = picture[:, ::-1]
        return np.array(np.rot90(picture, self.display.turns) if self.display.turns else picture, order="C")


def _as_progressive(image: av.VideoFrame) -> av.VideoFrame:
    """The same pixels. FFmpeg 9 would scale each field apart, and refuses fields of odd height."""
    graph = av.filter.Graph()
    graph.threads = 1
    source = graph.add_buffer(width=image.width, height=image.height, format=image.format, time_base=Fraction(1))
    graph.link_nodes(source, graph.add("setfield", "prog"), graph.add("buffersink")).configure()
    graph.vpush(image)
    return graph.vpull()
