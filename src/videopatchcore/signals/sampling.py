"""A few clips, spread evenly over any amount of footage."""

from collections.abc import Callable, Sequence

import numpy as np

from ..backends.pool import Pool
from ..video.clips import Clip, ClipShape, cut_clips
from ..video.source import Video
from ..video.timeline import Timeline, overlook

# Long enough for one clip of any preset at ordinary frame rates, and for one frame at slow ones.
WINDOW_S = 1.0


def sample_clips[T](
    videos: Sequence[Video], shape: ClipShape, count: int, keep: Callable[[Clip], T], pool: Pool
) -> list[T]:
    """What `keep` makes of each. Holding the clips themselves would take gigabytes at 4K."""
    ends = np.cumsum([video.header().duration_s or sum(f.duration_s for f in video.frames()) for video in videos])
    moments = (np.arange(count) + 0.5) * ends[-1] / count
    owners = np.searchsorted(ends, moments)

    def sample(owner: int) -> list[T]:
        video, starts = videos[owner], moments[owners == owner] - (ends[owner - 1] if owner else 0)
        timeline, kept = Timeline.of(video), list[T]()
        # A video that fails midway is reported by the main pass.
        for clip in cut_clips(timeline.frames(overlook, [(start, start + WINDOW_S) for start in starts]), shape):
            if clip.frames[-1].time_s >= starts[len(kept)]:
                kept.append(keep(clip))
            if len(kept) == len(starts):
                break
        # A header can promise more than the file holds.
        return kept or [keep(next(cut_clips(timeline.frames(overlook), shape)))]

    return [item for items in pool.spread(sample, np.unique(owners).tolist()) for item in items]
