"""One camera: connect, run the engine, report, and connect again."""

import secrets
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

import av

from ..errors import VpcError
from ..extractors.boxes import BoxFiles
from ..extractors.camera import CAMERA
from ..extractors.patches import Observation
from ..model.judging import judge
from ..model.reading import check_aspect
from ..model.results import Event, Onset
from ..model.state import State
from ..threads import WORKERS
from ..video.clips import Clip
from ..video.frame import Frame, Gap
from ..video.source import Video
from ..video.stream import Stream
from .feed import Feed
from .messages import Message, message, timestamp
from .recordings import Folder, Recorder

FIRST_RETRY_S = 0.5
LONGEST_RETRY_S = 15.0
# Clips between the feed and their scores. Few, so that lag stays short and cameras take turns.
IN_FLIGHT = 2


class Camera:
    def __init__(self, name: str, source: Stream | Video, state: State, threshold: float) -> None:
        self.name = name
        self.state = state  # may be replaced at any time
        self.failed = False
        self.live = isinstance(source, Stream)
        self._source = source
        self._threshold = threshold
        self._condition = "connecting"
        self._frames = self._dropped_frames = self._dropped_clips = 0
        self._lag_s = 0.0
        # How long after its timestamp each recent frame arrived. The least is the wall clock at time 0.
        self._arrivals: deque[float] = deque(maxlen=256)
        self._recorder: Recorder | None = None
        self._open: tuple[str, float] | None = None  # the event's id, and when it started
        self._ending: threading.Thread | None = None

    def status(self) -> dict[str, Any]:
        """The lag is the worst since the last call."""
        lag_s, self._lag_s = self._lag_s, 0.0
        return {
            "state": self._condition,
            "frames": self._frames,
            "dropped_frames": self._dropped_frames,
            "dropped_clips": self._dropped_clips,
            "lag_s": round(lag_s, 3),
        }

    def run(self, emit: Callable[[Message], None], stop: threading.Event, folder: Folder | None) -> None:
        self._emit, self._stop = emit, stop
        retry_s, reported = FIRST_RETRY_S, None
        while not stop.is_set():
            self._recorder = Recorder(folder, self.name) if folder else None
            started = time.monotonic()
            reason = self._connect()
            if stop.is_set():
                return
            if not self.live and reason is None:
                self._condition = "finished"
                return
            reason = reason or "The stream ended or went silent."
            if self._condition != "offline" or reason != reported:
                self._condition, reported = "offline", reason
                self._say("offline", reason=reason)
            if not self.live:
                self.failed = True
                return
            retry_s = (
                FIRST_RETRY_S if time.monotonic() - started > LONGEST_RETRY_S else min(2 * retry_s, LONGEST_RETRY_S)
            )
            stop.wait(retry_s)

    def _connect(self) -> str | None:
        """Watch until the connection ends, and return what went wrong. Nothing carries over to the next."""
        self._arrivals = deque(maxlen=self._arrivals.maxlen)
        on_drop = self._count_drop if self.live else None
        try:
            shape = self.state.extractor(BoxFiles()).shape
            with closing(Feed(self._arriving(), shape, on_drop)) as feed:
                while not (feed.exhausted or self._stop.is_set()):
                    if (state := self.state).extractor(BoxFiles()).shape != shape:
                        return "The model's clips have another length now."
                    self._watch(feed, state)
            if feed.error:
                raise feed.error
        except VpcError as error:
            return str(error)
        except Exception as error:  # whatever it is, it must not end the watch, and its text may hold the URL
            return f"An unexpected {type(error).__name__} ended the connection."
        return None

    def _arriving(self) -> Iterator[Frame]:
        arrivals, recorder = self._arrivals, self._recorder
        for frame in self._source.frames(on_gap=self._say_unseen):
            check_aspect(self.name, frame, self.state.view)
            if self.live or not arrivals:
                arrivals.append(time.time() - frame.time_s)
            if self._condition != "online":
                self._condition = "online"
                self._say("online", size=list(frame.size))
            self._frames += 1
            if recorder:
                recorder.add(frame)
            yield frame

    def _say_unseen(self, gap: Gap) -> None:
        self._say("unseen", start_s=round(gap.start_s, 3), end_s=round(gap.end_s, 3), reason=gap.reason)

    def _count_drop(self, clip: Clip) -> None:
        self._dropped_clips += 1
        self._dropped_frames += len(clip.frames)

    def _watch(self, feed: Feed, state: State) -> None:
        """Until the feed ends, the model changes or the watch stops. An open event is closed then."""
        room, over = threading.Semaphore(IN_FLIGHT if self.live else IN_FLIGHT + WORKERS), threading.Event()

        def clips() -> Iterator[Clip]:
            while not (feed.exhausted or self._stop.is_set() or over.is_set()) and self.state is state:
                if room.acquire(timeout=0.2):
                    if clip := feed.take(0.2):
                        yield clip
                    else:
                        room.release()

        def observations() -> Iterator[Observation]:
            for seen in state.extractor(BoxFiles()).observe(clips(), None):
                room.release()
                self._lag_s = max(self._lag_s, time.time() - self._wall(seen.span.end_s))
                yield seen

        try:
            for update in judge(self.name, observations(), state, self._threshold):
                if isinstance(update, Onset):
                    self._started(update.event)
                elif isinstance(update, Event):
                    self._ended(update)
        finally:
            over.set()
            self._await_ending()
            self._open = None

    def _await_ending(self) -> None:
        if self._ending:
            self._ending.join()

    def _started(self, event: Event) -> None:
        if self._open is None:
            self._await_ending()
            self._open = secrets.token_hex(6), self._wall(event.start_s)
            files = self._record("snapshot", self._recorder.begin(event, self._open[1]) if self._recorder else None)
            self._say("event_start", **self._describe(event), **files)
        if event.cause == CAMERA:
            self._say("camera_change", **self._describe(event))

    def _ended(self, event: Event) -> None:
        assert self._open is not None
        at, ending = self._open[1], self._describe(event)
        ending |= {"end": timestamp(self._wall(event.end_s)), "end_s": round(event.end_s, 3)}
        self._open = None
        store = self._recorder.finish(event, at) if self._recorder else None
        # Encoding the clip takes long enough to cost footage, so it does not hold up the scoring.
        self._ending = threading.Thread(
            target=lambda: self._say("event_end", **ending, **self._record("clip", store))
        )
        self._ending.start()
        if store is None:
            self._ending.join()

    def _describe(self, event: Event) -> dict[str, Any]:
        assert self._open is not None
        return {
            "id": self._open[0],
            "start": timestamp(self._open[1]),
            "start_s": round(event.start_s, 3),
            "peak_score": round(event.peak_score, 3),
            "cause": event.cause,
            "box": list(event.box),
        }

    def _record(self, kind: str, store: Callable[[], str] | None) -> dict[str, str]:
        try:
            return {kind: store()} if store else {}
        except (OSError, av.FFmpegError) as error:
            self._say("error", reason=f"Cannot store the {kind}: {error.strerror}.")
            return {}

    def _wall(self, time_s: float) -> float:
        return min(self._arrivals.copy()) + time_s

    def _say(self, kind: str, **fields: Any) -> None:
        self._emit(message(kind, time.time(), camera=self.name, **fields))
