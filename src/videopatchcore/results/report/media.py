"""Each event's clip and pictures. A video is read once for all of its events."""

from collections import defaultdict, deque
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import cv2
import numpy as np

from ...backends.pool import Pool
from ...engine.event import Event
from ...errors import InputError
from ...model.state import Source, State, footage_of
from ...signals.patches import WHOLE_FRAME
from ...video.frame import Frame
from ...video.source import Stretch
from ...video.timeline import Timeline, overlook
from ...video.writing import video_writer
from ..drawing import MARK, USUAL, arrow, close_up, mark, region_at, shown_size, with_heat

LEAD_IN_S = 2.0
LONGEST_CLIP_S = 10.0
CLIP_FPS = 15
# Each needs a clip encoded, and a noisy month can have tens of thousands.
MOST_ILLUSTRATED = 500


def clip_stretch(event: Event) -> Stretch:
    """On the timeline: from just before the start or, in a long event, around the peak."""
    times = event.times
    start_s = max(0.0, max(times.start_s, times.peak_s - 0.6 * LONGEST_CLIP_S) - LEAD_IN_S)
    return start_s, min(max(times.end_s, times.peak_s) + 1, start_s + LONGEST_CLIP_S)


class Media:
    """Files are named by the event's number, never by anything that the user named."""

    def __init__(self, folder: Path, state: State, threshold: float, pool: Pool) -> None:
        self._pool = pool
        self._folder = folder
        self._state = state
        self._threshold = threshold
        self._reach: dict[int, float] = {}

    def write(self, events: Sequence[Event], timelines: dict[str, Timeline]) -> None:
        """`timelines` has the one that each video lies on."""
        self._folder.mkdir()
        by_video, by_source = defaultdict(list), defaultdict(list)
        for number, event in enumerate(events, 1):
            by_video[event.video].append((number, event))
            if event.nearest:
                by_source[event.nearest.source].append((number, event))
        self._pool.spread(lambda video: self._of_video(timelines[video], by_video[video]), list(by_video))
        self._pool.spread(lambda id: self._of_source(self._state.source(id), by_source[id]), list(by_source))

    def _of_video(self, timeline: Timeline, events: list[tuple[int, Event]]) -> None:
        coming = deque(sorted(events, key=lambda item: clip_stretch(item[1])))
        clips: dict[int, _EventClip] = {}

        def close_all() -> None:
            for clip in clips.values():
                clip.close()

        # A video that failed midway fails here too, and the page does without what lies beyond.
        with ExitStack() as stack:
            stack.callback(close_all)
            for frame in timeline.frames(overlook, [clip_stretch(event) for _, event in coming]):
                while coming and clip_stretch(coming[0][1])[0] <= frame.at_s + 1e-6:
                    number, event = coming.popleft()
                    clips[number] = _EventClip(event, self._folder / f"{number}.mp4", frame)
                for number, clip in list(clips.items()):
                    if frame.at_s >= clip.stretch[1]:
                        clips.pop(number).close()
                        continue
                    clip.add(frame)
                    if number not in self._reach and frame.at_s + frame.duration_s / 2 > clip.event.times.peak_s:
                        self._pictures(number, clip.event, frame)

    def _pictures(self, number: int, event: Event, frame: Frame) -> None:
        box = event.box / np.tile(frame.size, 2)
        self._save(f"{number}-thumb", mark(frame.rgb(shown_size(frame, 240)), box))
        local = [heat for heat in event.heat.values() if not np.array_equal(heat.boxes, WHOLE_FRAME)]
        self._save(f"{number}-heat", with_heat(frame.rgb(shown_size(frame, 800)), local, self._threshold))
        self._reach[number] = max(0.22, 1.4 * max((box[2] - box[0]) * frame.aspect, box[3] - box[1]))
        self._save(f"{number}-region", _with_way(close_up(frame, box, self._reach[number]), event, 0))

    def _of_source(self, source: Source, events: list[tuple[int, Event]]) -> None:
        by_number = dict(events)
        wanted = deque(
            sorted((e.nearest.time_s, n, e.nearest.box) for n, e in events if e.nearest and n in self._reach)
        )
        if not wanted:
            return
        with suppress(InputError, OSError):
            for frame in footage_of(source).frames(
                [(max(0, time_s - 0.01), time_s + 0.5) for time_s, _, _ in wanted]
            ):
                while wanted and wanted[0][0] - 0.01 <= frame.time_s:
                    _, number, box = wanted.popleft()
                    picture = close_up(frame, np.array(box), self._reach[number])
                    self._save(f"{number}-normal", _with_way(picture, by_number[number], 1))
                if not wanted:
                    break

    def _save(self, name: str, picture: np.ndarray) -> None:
        _, encoded = cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])
        (self._folder / f"{name}.jpg").write_bytes(encoded.tobytes())


def _with_way(picture: np.ndarray, event: Event, side: int) -> np.ndarray:
    """Side 0 is the flagged thing, and 1 the normal one."""
    arrows = event.contrast and event.contrast.arrows
    return arrow(picture, arrows[side], (MARK, USUAL)[side]) if arrows else picture


class _EventClip:
    def __init__(self, event: Event, path: Path, first: Frame) -> None:
        self.event = event
        self.stretch = clip_stretch(event)
        self._size = shown_size(first, 800)
        self._stack = ExitStack()
        self._write = self._stack.enter_context(video_writer(path, self._size, CLIP_FPS, marked=True))
        self._written_s = -1.0

    def add(self, frame: Frame) -> None:
        if frame.at_s - self._written_s < 0.9 / CLIP_FPS:
            return
        picture = frame.rgb(self._size)
        if (box := region_at(self.event, frame.at_s, self.event.box / np.tile(frame.size, 2))) is not None:
            mark(picture, box)
        self._write(picture, max(0.0, frame.at_s - self.stretch[0]))
        self._written_s = frame.at_s

    def close(self) -> None:
        self._stack.close()
