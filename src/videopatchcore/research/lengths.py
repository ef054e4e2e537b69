"""How long a test video is, to check its labels before the work."""

from collections import deque
from typing import NamedTuple

from ..errors import InputError
from ..video.source import Video
from ..video.stills import FrameFolder


class LengthError(InputError):
    """Labels do not fit their video. Before that is said, the video is decoded to be sure."""


class Length(NamedTuple):
    frames: int
    seconds: float


def stored_length(video: Video) -> Length:
    """Without decoding, which at 4K takes longer than all the rest of scoring. A header can be wrong."""
    return Length(video.stored_frames(), video.header().duration_s or 0)


def decoded_length(video: Video) -> Length:
    if isinstance(video, FrameFolder):
        return stored_length(video)
    (last,) = deque(video.frames(), maxlen=1)
    return Length(last.index + 1, last.time_s + last.duration_s)
