"""Frames, grouped into the clips that are scored."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from .frame import Frame, Size


@dataclass(frozen=True)
class ClipShape:
    """A clip lasts `seconds` if that is set, and else `frames`. It always has `frames` to look at."""

    frames: int
    seconds: float | None = None

    def slot(self, frame: Frame) -> int:
        if self.seconds is None:
            return frame.index // self.frames
        # The slack covers containers that round times to milliseconds.
        return int((frame.time_s + 0.002) / self.seconds)


@dataclass(frozen=True)
class Span:
    """Which frames a clip covered, without their pictures."""

    indices: np.ndarray
    times_s: np.ndarray
    end_s: float
    size: Size

    @property
    def start_s(self) -> float:
        return float(self.times_s[0])

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s

    @property
    def key(self) -> int:
        """The position of the frame that stands for the clip."""
        return len(self.indices) // 2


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
        return Span(
            np.array([frame.index for frame in self.frames]),
            np.array([frame.time_s for frame in self.frames]),
            last.time_s + last.duration_s,
            self.key.size,
        )


def cut_clips(frames: Iterable[Frame], shape: ClipShape) -> Iterator[Clip]:
    """Every frame lands in one clip, and no clip reaches across a gap."""
    own: list[Frame] = []
    before: list[Frame] = []
    for frame in frames:
        if own and (frame.resumed or shape.slot(frame) != shape.slot(own[0])):
            yield Clip(own, before)
            own, before = [], [] if frame.resumed else (before + own)[1 - shape.frames :]
        own.append(frame)
    if own:
        yield Clip(own, before)
