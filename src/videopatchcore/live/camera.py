"""One camera: connect, drive a detector, and connect again."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from ..engine.detector import Detector, threshold_for
from ..engine.event import EventStart
from ..engine.judge import Finding, Judged
from ..engine.recent import RecentMemory
from ..engine.scorer import Scorer
from ..errors import InputError, VpcError
from ..results.areas import Area
from ..results.drawing import jpeg, shown_size, with_heat
from ..video.clips import Clip, ClipShape
from ..video.frame import Frame
from ..video.segment import Failure, Gap
from ..video.stream import Stream
from ..video.timeline import Timeline
from .announcer import Announcer
from .config import CameraOptions
from .feed import Feed
from .learning.learner import Learner
from .messages import Message, message
from .model_file import WatchedModel
from .recorder import LONGEST_SIDE, Recorder
from .recordings import Recording, Recordings
from .rules import Rules

FIRST_RETRY_S = 0.5
LONGEST_RETRY_S = 15.0


@dataclass(frozen=True)
class Assignment:
    name: str
    source: Stream | Timeline  # recordings are played through once
    model: WatchedModel
    options: CameraOptions


@dataclass
class _Tally:
    frames: int = 0
    dropped_frames: int = 0
    dropped_clips: int = 0
    events: int = 0
    score: float | None = None
    lag_s: float = 0.0
    worst_lag_s: float = 0.0


class Camera:
    def __init__(
        self,
        assignment: Assignment,
        emit: Callable[[Message], None],
        recordings: Recordings | None,
        *,
        has_own_model: bool,
    ) -> None:
        self.name, self.model, self._source = assignment.name, assignment.model, assignment.source
        self.failed = False
        self.live = isinstance(self._source, Stream)
        self._threshold = threshold_for(assignment.options.sensitivity)
        self._emit = emit
        self._recordings = recordings
        self.learner = None
        if has_own_model and self.model.path and (self.live or assignment.options.learn_for):
            self.learner = Learner(self.model, self.name, assignment.options.learn_for, self._say, live=self.live)
        drawn = recordings.store.note(f"areas of {self.name}") if recordings else None
        areas = [Area.model_validate(area) for area in drawn or []]
        self._rules = Rules(assignment.options, areas, lambda: bool(self.learner and self.learner.is_first))
        self._recent = RecentMemory()
        self._condition = "connecting"
        self._reason: str | None = None  # for being offline, or waiting
        self._tally = _Tally()
        self._frame: Frame | None = None
        self._detector: Detector | None = None
        self._announcer: Announcer | None = None

    def status(self) -> dict[str, Any]:
        """The lag is the worst since the last call."""
        about = self.about()
        lag_s, self._tally.worst_lag_s = self._tally.worst_lag_s, 0.0
        status = {
            name: about[name] for name in ("state", "frames", "dropped_frames", "dropped_clips", "open_events")
        }
        if about["learning"] and about["learning"]["is_active"]:
            status["learning"] = {name: about["learning"][name] for name in ("seen_s", "goal_s")}
        return status | {"lag_s": round(lag_s, 3)}

    def about(self) -> dict[str, Any]:
        """For the page. Any thread may ask, and the same goes for the next two."""
        announcer = self._announcer
        return vars(self._tally) | {
            "name": self.name,
            "state": self._condition,
            "reason": self._reason,
            "open_events": announcer.open_events() if announcer else [],
            "areas": [area.model_dump() for area in self._rules.drawn],
            "fixed_areas": [area.model_dump() for area in self._rules.fixed],
            "can_learn": self.learner is not None,
            "learning": self.learner and self.learner.about(),
        }

    def picture(self) -> bytes | None:
        frame, detector = self._frame, self._detector
        if frame is None:
            return None
        pixels = frame.rgb(shown_size(frame, LONGEST_SIDE))
        return jpeg(
            with_heat(pixels, detector.latest_heat(), self._threshold, dimmed=False) if detector else pixels
        )

    def draw(self, areas: list[Area]) -> None:
        assert self._recordings
        self._recordings.store.set_note(f"areas of {self.name}", [area.model_dump() for area in areas])
        self._rules.draw(areas)

    def run(self, stop: threading.Event) -> None:
        retry_s = FIRST_RETRY_S
        while not stop.is_set():
            started = time.monotonic()
            reason = self._connect(stop)
            if stop.is_set():
                return
            if not self.live and reason is None:
                self._condition = "finished"
                return
            self._become("offline", reason or "The stream ended or went silent.")
            if not self.live:
                self.failed = True
                return
            lasted = time.monotonic() - started > LONGEST_RETRY_S
            retry_s = FIRST_RETRY_S if lasted else min(2 * retry_s, LONGEST_RETRY_S)
            stop.wait(retry_s)

    def _connect(self, stop: threading.Event) -> str | None:
        """Watch until the connection ends, and return what went wrong. Only the recent memory carries over."""
        new_recording = self._new_recording if self._recordings else None
        announcer = self._announcer = Announcer(self._say, self._rules, new_recording, live=self.live)
        try:
            with closing(announcer):
                self._watch(self._arriving(announcer.recorder), announcer, stop)
        except VpcError as error:
            return str(error)
        except Exception as error:  # whatever it is, it must not end the watch, and its text may hold the URL
            return f"An unexpected {type(error).__name__} ended the connection."
        finally:
            self._announcer = self._detector = self._tally.score = None
            if not self.live:
                self._frame = None  # there can be thousands of recordings
            if self.learner:
                self.learner.pause()
        return None

    def _watch(self, frames: Iterator[Frame], announcer: Announcer, stop: threading.Event) -> None:
        scorer = self.model.scorer
        shape = scorer.extractor.shape if scorer else ClipShape(2)
        with closing(Feed(frames, shape, self._count_drop if self.live else None)) as feed:
            while not (feed.exhausted or stop.is_set() or self.model.scorer):
                feed.take(0.2)  # there is no model yet, and only the learner looks at the frames
            if scorer := self.model.scorer:
                self._detect(feed, scorer, announcer, stop)
        if feed.error:
            raise feed.error

    def _detect(self, feed: Feed, scorer: Scorer, announcer: Announcer, stop: threading.Event) -> None:
        def tell(findings: list[Finding]) -> None:
            announcer.tell(findings, scorer.state)
            self._note(findings)

        detector = self._detector = Detector(scorer, self._threshold, recent=self._recent)
        while not (feed.exhausted or stop.is_set()):
            if (latest := self.model.scorer) and latest is not scorer:
                tell([*detector.collect(most_left=0), *detector.swap(latest)])
                scorer = latest
            feed.shape = scorer.extractor.shape
            if clip := feed.take(0.2):
                tell(detector.add_clip(clip))
                if self.live:
                    # With no other clip waiting, there is nothing to gain from running ahead of the workers.
                    tell(detector.collect(most_left=min(feed.waiting, 1)))
                    self._note_lag(clip)
        tell(detector.finish())

    def _arriving(self, recorder: Recorder | None) -> Iterator[Frame]:
        failures: list[Failure] = []

        def report(problem: Gap | Failure) -> None:
            if isinstance(problem, Failure):
                failures.append(problem)
                return
            times = {"start_s": round(problem.start_s, 3), "end_s": round(problem.end_s, 3)}
            where = {} if self.live else {"video": problem.video, "start": problem.start, "end": problem.end}
            self._say("unseen", **times, reason=problem.reason, **where)

        source = self._source
        if isinstance(source, Stream):
            frames: Iterator[Frame] = source.frames(report, lambda reason: self._become("waiting", reason))
        else:
            frames = source.frames(report)
        for frame in frames:
            if self._condition != "online":
                self._come_online(frame)
            self._frame = frame
            self._tally.frames += 1
            if self.learner:
                self.learner.add(frame)
            if recorder and self.model.scorer:
                recorder.add(frame)
            yield frame
        if failures:
            raise InputError(" ".join(failure.reason for failure in failures[:5]))

    def _come_online(self, frame: Frame) -> None:
        self._condition, self._reason = "online", None
        self._say("online", size=list(frame.size))
        for name in self._rules.fit_to(frame.size):
            size = " x ".join(map(str, frame.size))
            self._say("error", reason=f"The region {name!r} lies outside the picture of {size}, and is left out.")

    def _become(self, condition: str, reason: str) -> None:
        if (condition, reason) != (self._condition, self._reason):
            self._condition, self._reason = condition, reason
            self._say(condition, reason=reason)

    def _new_recording(self) -> Recording:
        assert self._recordings
        return Recording(
            self._recordings,
            self.name,
            self.model.path,
            self._threshold,
            lambda why: self._say("error", reason=why),
        )

    def _note(self, findings: list[Finding]) -> None:
        for found in findings:
            self._tally.events += isinstance(found, EventStart)
            if isinstance(found, Judged):
                self._tally.score = found.score
                if self.learner:
                    self.learner.note(found.at_s, found.score)

    def _note_lag(self, clip: Clip) -> None:
        last, tally = clip.frames[-1], self._tally
        if last.segment.start is not None:
            tally.lag_s = max(0, time.time() - last.segment.start - last.time_s - last.duration_s)
            tally.worst_lag_s = max(tally.worst_lag_s, tally.lag_s)

    def _count_drop(self, clip: Clip) -> None:
        self._tally.dropped_clips += 1
        self._tally.dropped_frames += len(clip.frames)

    def _say(self, kind: str, **fields: Any) -> None:
        self._emit(message(kind, camera=self.name, **fields))
