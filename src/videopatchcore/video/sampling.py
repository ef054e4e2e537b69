"""A few clips, spread evenly over any amount of footage."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

import numpy as np

from ..errors import InputError
from ..threads import spread
from .clips import Clip, ClipShape, cut_clips
from .source import Video

T = TypeVar("T")

# Long enough for one clip of any preset at ordinary frame rates, and for one frame at slow ones.
WINDOW_S = 1.0


def sample_clips(
    videos: Sequence[Video], shape: ClipShape, count: int, keep: Callable[[Video, Clip], T]
) -> list[T]:
    """What `keep` makes of each. Holding the clips themselves would take gigabytes at 4K."""
    ends = np.cumsum([video.duration_s() or sum(f.duration_s for f in video.frames()) for video in videos])
    moments = (np.arange(count) + 0.5) * ends[-1] / count
    owners = np.searchsorted(ends, moments)

    def sample(owner: int) -> list[T]:
        video, starts = videos[owner], moments[owners == owner] - (ends[owner - 1] if owner else 0)
        kept: list[T] = []
        # A video that fails midway is reported by the main pass.
        with suppress(InputError):
            for clip in cut_clips(video.frames([(start, start + WINDOW_S) for start in starts]), shape):
                if clip.frames[-1].time_s >= starts[len(kept)]:
                    kept.append(keep(video, clip))
                if len(kept) == len(starts):
                    break
        # A header can promise more than the file holds.
        return kept or [keep(video, next(cut_clips(video.frames(), shape)))]

    return [item for items in spread(sample, np.unique(owners).tolist()) for item in items]
