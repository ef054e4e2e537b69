"""A few clips, spread evenly over any amount of footage."""

from collections.abc import Sequence

import numpy as np

from ..threads import spread
from .clips import Clip, ClipShape, cut_clips
from .source import Video

# Long enough for one clip of any preset at ordinary frame rates, and for one frame at slow ones.
WINDOW_S = 1.0


def sample_clips(videos: Sequence[Video], shape: ClipShape, count: int) -> list[tuple[Video, Clip]]:
    ends = np.cumsum([video.duration_s() or sum(f.duration_s for f in video.frames()) for video in videos])
    moments = (np.arange(count) + 0.5) * ends[-1] / count
    owners = np.searchsorted(ends, moments)

    def sample(owner: int) -> list[tuple[Video, Clip]]:
        video, starts = videos[owner], moments[owners == owner] - (ends[owner - 1] if owner else 0)
        stretches = [(start, start + WINDOW_S) for start in starts]
        clips: list[Clip] = []
        for clip in cut_clips(video.frames(stretches), shape):
            if clip.frames[-1].time_s >= starts[len(clips)]:
                clips.append(clip.emptied())
            if len(clips) == len(starts):
                break
        # A header can promise more than the file holds.
        return [(video, clip) for clip in clips or [next(cut_clips(video.frames(), shape)).emptied()]]

    return [pair for pairs in spread(sample, np.unique(owners).tolist()) for pair in pairs]
