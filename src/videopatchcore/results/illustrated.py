"""The clips and pictures of a run's events. A video is read once more for all of its events."""

from collections import defaultdict, deque
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from ..engine.event import Event
from ..engine.scan import Scan
from ..video.frame import Frame
from ..video.source import Stretch
from ..video.timeline import Timeline, overlook
from .media import CLIP_FPS, LEAD_OUT_S, LONGEST_CLIP_S, Stills, clip_writer

LEAD_IN_S = 2.0
# Each needs a clip encoded, and a noisy month can have tens of thousands.
MOST_ILLUSTRATED = 500

Files = dict[str, Path]  # by kind


def clip_stretch(event: Event) -> Stretch:
    """On the timeline: from just before the start or, in a long event, around the peak."""
    times = event.times
    start_s = max(0.0, max(times.start_s, times.peak_s - 0.7 * LONGEST_CLIP_S) - LEAD_IN_S)
    return start_s, min(max(times.end_s, times.peak_s) + LEAD_OUT_S, start_s + LONGEST_CLIP_S)


def illustrate(folder: Path, ranked: Sequence[Event], scan: Scan) -> dict[str, Files]:
    """The highest events' files, by id."""
    folder.mkdir()
    timelines = {entry.video.name: timeline for timeline in scan.timelines for entry in timeline.entries}
    stills, by_video = Stills(folder, scan.scorer.state, scan.threshold), defaultdict(list)
    for event in {event.id: event for event in ranked[:MOST_ILLUSTRATED]}.values():
        by_video[event.video].append(event)
    parts = scan.scorer.backend.pool.spread(
        lambda video: _of_video(timelines[video], by_video[video], folder, stills), list(by_video)
    )
    return {id: files for part in parts for id, files in part.items()}


def _of_video(timeline: Timeline, events: list[Event], folder: Path, stills: Stills) -> dict[str, Files]:
    coming, begun = deque(sorted(events, key=clip_stretch)), list[_Illustration]()
    files: dict[str, Files] = {}
    # A video that failed midway fails here too, and the page does without what lies beyond.
    with ExitStack() as stack:
        for frame in timeline.frames(overlook, [clip_stretch(event) for event in coming]):
            while coming and clip_stretch(coming[0])[0] <= frame.at_s + 1e-6:
                begun.append(each := _Illustration(event := coming.popleft(), frame, folder, stills))
                files[event.id] = each.files
                stack.callback(each.close)
            begun = [each for each in begun if each.takes(frame)]
    return files


class _Illustration:
    def __init__(self, event: Event, first: Frame, folder: Path, stills: Stills) -> None:
        self.files = {"clip": folder / f"{event.id}.mp4"}
        self._event = event
        self._stills = stills
        self._around: list[Frame] = []
        self._stack = ExitStack()
        self._append = self._stack.enter_context(clip_writer(self.files["clip"], event, first, 800))

    def takes(self, frame: Frame) -> bool:
        """If the frame lies beyond its clip, it closes."""
        if frame.at_s >= clip_stretch(self._event)[1]:
            self.close()
            return False
        self._append(frame)
        away_s = abs(frame.at_s - self._event.times.peak_s)
        is_next = not self._around or frame.at_s - self._around[-1].at_s >= 0.9 / CLIP_FPS
        if away_s <= frame.duration_s / 2 or (is_next and away_s <= self._stills.reach_s(self._event)):
            self._around.append(frame)
        return True

    def close(self) -> None:
        self._stack.close()
        around, self._around = self._around, []
        if around:
            self.files |= self._stills.write(self._event, around)
