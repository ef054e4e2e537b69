"""A copy of each video with its events marked."""

import itertools
import re
from collections import defaultdict, deque
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..engine.event import Event
from ..engine.scan import Scan
from ..signals.causes import causes
from ..video.timeline import Entry, Timeline, overlook
from ..video.writing import video_writer
from .drawing import caption, mark, region_at, shown_size
from .summary import Summary


def write_annotated(folder: Path, scan: Scan, summary: Summary) -> None:
    headlines = {name: wording.headline for name, wording in causes().items()}
    by_video = defaultdict(list)
    for event in summary.events:
        by_video[event.video].append(event)
    copies = []
    for timeline in scan.timelines:
        events = [event for entry in timeline.entries for event in by_video[entry.video.name]]
        copies += [(entry, events) for entry in timeline.entries if entry.video.name in summary.curves]

    def write(number: int) -> None:
        entry, events = copies[number]
        stem = re.sub(r"[^\w.-]+", "_", Path(entry.video.name).stem)[:60]
        _write_copy(entry, events, headlines, folder / f"{number + 1}-{stem}.mp4")

    folder.mkdir()
    scan.scorer.backend.pool.spread(write, range(len(copies)))


def _write_copy(entry: Entry, events: Sequence[Event], headlines: dict[str, str], path: Path) -> None:
    """A video that failed midway has been reported, and its copy ends there too."""
    frames, coming = Timeline([entry]).frames(overlook), deque(events)
    if (first := next(frames, None)) is None:
        return
    size, open_now = shown_size(first, 1920), list[Event]()
    with video_writer(path, size, 1 / first.duration_s, marked=True) as write:
        for frame in itertools.chain([first], frames):
            picture = frame.rgb(size)
            while coming and coming[0].times.start_s <= frame.at_s:
                open_now.append(coming.popleft())
            if open_now := [event for event in open_now if event.times.end_s > frame.at_s + 1e-6]:
                caption(picture, ", ".join(f"{headlines[e.cause]} {e.peak_score:.1f}" for e in open_now))
            for event in open_now:
                if (box := region_at(event, frame.at_s, event.box / np.tile(frame.size, 2))) is not None:
                    mark(picture, box)
            write(picture, frame.time_s - entry.wanted[0])
