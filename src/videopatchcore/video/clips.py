"""Frames, grouped into the clips that are scored."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from .frame import Frame, Size
from .segment import Stamp


@dataclass(frozen=True)
class ClipShape:
    """A clip lasts `seconds` if that is set, and else `frames`. It always has `frames` to look at."""

    frames: int
    seconds: float | None = None

    def slot(self, frame: Frame) -> int:
        if self.seconds is None:
            return frame.stamp.at_frame // self.frames
        # The slack covers containers that round times to milliseconds.
        return int((frame.at_s + 0.002) / self.seconds)


@dataclass(frozen=True)
class Span:
    """Which frames a clip covered, without their pictures. Its times are the timeline's."""

    stamps: list[Stamp]
    edges_s: np.ndarray  # where each frame starts, and then where the last one ends
    size: Size

    @property
    def start_s(self) -> float:
        return float(self.edges_s[0])

    @property
    def end_s(self) -> float:
        return float(self.edges_s[-1])

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s

    @property
    def key(self) -> Stamp:
        """The frame that stands for the clip."""
        return self.stamps[len(self.stamps) // 2]

    def end_of(self, place: int) -> Stamp:
        """A frame's stamp, with the time at which it ends."""
        stamp = self.stamps[place]
        return stamp._replace(time_s=float(self.edges_s[place + 1]) - stamp.segment.offset_s)


@dataclass(frozen=True)
class Clip:
    frames: list[Frame]
    before: list[Frame]  # the frames leading up to it, for a clip that is too short on its own

    @property
    def key(self) -> Frame:
        return self.frames[len(self.frames) // 2]

    @property
    def span(self) -> Span:
        last = self.frames[-1]
        edges_s = np.array([*(frame.at_s for frame in self.frames), last.at_s + last.duration_s])
        return Span([frame.stamp for frame in self.frames], edges_s, self.key.size)


class ClipCutter:
    """Every frame lands in one clip, and no clip reaches across a gap."""

    def __init__(self, shape: ClipShape) -> None:
        self._shape = shape
        self._slot = 0
        self._own: list[Frame] = []
        self._before: list[Frame] = []

    def add(self, frame: Frame) -> list[Clip]:
        """The clip that this frame shows to be complete, if there is one."""
        slot, complete = self._shape.slot(frame), []
        if frame.resumed:
            complete = self.flush()
        elif self._own and slot != self._slot:
            complete = [Clip(self._own, self._before)]
            self._own, self._before = [], (self._before + self._own)[1 - self._shape.frames :]
        self._own.append(frame)
        self._slot = slot
        return complete

    def flush(self) -> list[Clip]:
        last = [Clip(self._own, self._before)] if self._own else []
        self._own, self._before = [], []
        return last


def cut_clips(frames: Iterable[Frame], shape: ClipShape) -> Iterator[Clip]:
    cutter = ClipCutter(shape)
    for frame in frames:
        yield from cutter.add(frame)
    yield from cutter.flush()
