"""One camera: connect, drive a detector, and connect again."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

from ..engine.detector import Detector
from ..engine.recent import RecentMemory
from ..errors import InputError, VpcError
from ..video.clips import Clip
from ..video.frame import Frame
from ..video.segment import Failure, Gap
from ..video.stream import Stream
from ..video.timeline import Timeline
from .announcer import Announcer
from .feed import Feed
from .messages import Message, message
from .model_file import WatchedModel
from .recordings import Folder, Recorder

FIRST_RETRY_S = 0.5
LONGEST_RETRY_S = 15.0


class Camera:
    """Its source is a stream, or recordings that are played through once."""

    def __init__(
        self,
        name: str,
        source: Stream | Timeline,
        model: WatchedModel,
        threshold: float,
        emit: Callable[[Message], None],
        folder: Folder | None,
    ) -> None:
        self.name = name
        self.model = model
        self.failed = False
        self.live = isinstance(source, Stream)
        self._source = source
        self._threshold = threshold
        self._emit = emit
        self._folder = folder
        self._recent = RecentMemory()
        self._condition = "connecting"
        self._frames = self._dropped_frames = self._dropped_clips = 0
        self._lag_s = 0.0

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

    def run(self, stop: threading.Event) -> None:
        retry_s, reported = FIRST_RETRY_S, None
        while not stop.is_set():
            started = time.monotonic()
            reason = self._connect(stop)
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
            lasted = time.monotonic() - started > LONGEST_RETRY_S
            retry_s = FIRST_RETRY_S if lasted else min(2 * retry_s, LONGEST_RETRY_S)
            stop.wait(retry_s)

    def _connect(self, stop: threading.Event) -> str | None:
        """Watch until the connection ends, and return what went wrong. Only the recent memory carries over."""
        recorder = Recorder(self._folder, self.name) if self._folder else None
        try:
            with closing(Announcer(self._say, recorder, live=self.live)) as announcer:
                self._watch(self._arriving(recorder), announcer, stop)
        except VpcError as error:
            return str(error)
        except Exception as error:  # whatever it is, it must not end the watch, and its text may hold the URL
            return f"An unexpected {type(error).__name__} ended the connection."
        return None

    def _watch(self, frames: Iterator[Frame], announcer: Announcer, stop: threading.Event) -> None:
        scorer = self.model.scorer
        detector = Detector(scorer, self._threshold, recent=self._recent)
        with closing(Feed(frames, scorer.extractor.shape, self._count_drop if self.live else None)) as feed:
            while not (feed.exhausted or stop.is_set()):
                if (latest := self.model.scorer) is not scorer:
                    announcer.tell([*detector.collect(most_left=0), *detector.swap(scorer := latest)])
                    feed.shape = scorer.extractor.shape
                if clip := feed.take(0.2):
                    announcer.tell(detector.add_clip(clip))
                    if self.live:
                        # With no other clip waiting, there is nothing to gain from running ahead of the workers.
                        announcer.tell(detector.collect(most_left=min(feed.waiting, 1)))
                        self._note_lag(clip)
            announcer.tell(detector.finish())
        if feed.error:
            raise feed.error

    def _arriving(self, recorder: Recorder | None) -> Iterator[Frame]:
        failures: list[Failure] = []

        def report(problem: Gap | Failure) -> None:
            if isinstance(problem, Failure):
                failures.append(problem)
                return
            times = {"start_s": round(problem.start_s, 3), "end_s": round(problem.end_s, 3)}
            where = {} if self.live else {"video": problem.video, "start": problem.start, "end": problem.end}
            self._say("unseen", **times, reason=problem.reason, **where)

        for frame in self._source.frames(report):
            if self._condition != "online":
                self._condition = "online"
                self._say("online", size=list(frame.size))
            self._frames += 1
            if recorder:
                recorder.add(frame)
            yield frame
        if failures:
            raise InputError(" ".join(failure.reason for failure in failures[:5]))

    def _note_lag(self, clip: Clip) -> None:
        last = clip.frames[-1]
        if last.segment.start is not None:
            self._lag_s = max(self._lag_s, time.time() - last.segment.start - last.time_s - last.duration_s)

    def _count_drop(self, clip: Clip) -> None:
        self._dropped_clips += 1
        self._dropped_frames += len(clip.frames)

    def _say(self, kind: str, **fields: Any) -> None:
        self._emit(message(kind, camera=self.name, **fields))
