"""A copy of a whole video with its events marked."""

import itertools
from collections import deque
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..model.results import Event
from ..video.source import Video
from ..video.writing import video_writer
from .drawing import caption, mark, region_at, shown_size
from .wording import CAUSES


def write_annotated(video: Video, events: Sequence[Event], path: Path) -> None:
    frames = video.frames()
    first = next(frames)
    size = shown_size(first, 1920)
    coming = deque(events)
    with video_writer(path, size, 1 / first.duration_s) as write:
        for frame in itertools.chain([first], frames):
            picture = frame.rgb(size)
            while coming and coming[0].end_s <= frame.time_s + 1e-6:
                coming.popleft()
            if coming and (event := coming[0]).start_s <= frame.time_s:
                caption(picture, f"{CAUSES[event.cause][0]} {event.peak_score:.1f}")
                if (box := region_at(event, frame.time_s, event.box / np.tile(frame.size, 2))) is not None:
                    mark(picture, box)
            write(picture, frame.time_s)
