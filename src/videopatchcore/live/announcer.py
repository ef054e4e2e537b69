"""One connection's events as messages, with their recordings."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..engine.event import Event, EventStart, FaultStart, Ongoing
from ..engine.judge import Finding, Judged
from ..engine.scores import Scores
from ..model.state import State
from ..results.wording import NOT_JUDGED
from ..signals.patches import WHOLE_FRAME
from .recorder import Recorder
from .recordings import Recording
from .rules import Rules, Trail, is_everywhere

AT_START = ("id", "start", "start_s", "peak_score", "cause", "box")
AT_END = (*AT_START, "end", "end_s", "settled")


@dataclass
class _Open:
    event: Event  # as it was announced
    trail: Trail
    held_back: str | None
    recording: Recording | None
    snapshot: dict[str, str]


class Announcer:
    def __init__(
        self, say: Callable[..., None], rules: Rules, new_recording: Callable[[], Recording] | None, *, live: bool
    ) -> None:
        self.recorder = Recorder() if new_recording else None
        self._say = say
        self._rules = rules
        self._new_recording = new_recording
        self._live = live
        self._open: dict[str, _Open] = {}
        # Encoding a clip takes long enough to cost footage, so it does not hold up the scoring.
        self._aside = ThreadPoolExecutor(1, thread_name_prefix="vpc-clip")
        self._ending: Future[None] | None = None
        self._said_not_judged = False

    def open_events(self) -> list[dict[str, Any]]:
        """Any thread may ask."""
        return [self._fields(each, AT_START) for each in list(self._open.values())]

    def tell(self, findings: Iterable[Finding], state: State) -> None:
        for found in findings:
            match found:
                case EventStart(event):
                    self._started(event, state)
                case FaultStart(event):
                    self._turned_fault(self._open[event.id], event)
                case Event():
                    self._ended(self._open.pop(found.id), found, state)
                case Scores() if found.speed_not_judged_s and not self._said_not_judged:
                    self._said_not_judged = True
                    self._say("speed_not_judged", reason=NOT_JUDGED)
                case Judged():
                    for progress in found.ongoing:
                        if progress.id in self._open:
                            self._went_on(self._open[progress.id], progress)
                    if self.recorder:
                        self.recorder.release(found)

    def close(self) -> None:
        self._aside.shutdown()
        # Only a failure leaves any.
        while self._open:
            _, left = self._open.popitem()
            if left.recording:
                left.recording.put(left.event, "interrupted", self._fields(left, AT_START))

    def _started(self, event: Event, state: State) -> None:
        if self._ending:
            self._ending.result()
        trail = Trail(event.start, event.cause in state.names and state.signal(event.cause).is_fault)
        for box in _places(event):
            self._rules.follow(trail, box)
        new = _Open(event, trail, self._rules.held_back(trail, event.times.end_s - event.times.start_s), None, {})
        if self.recorder and self._new_recording:
            new.recording = self._new_recording()
            new.snapshot = new.recording.begin(event, self.recorder.begin(event), state)
        self._open[event.id] = new
        self._announce("event_start", new)

    def _went_on(self, known: _Open, progress: Ongoing) -> None:
        before = known.trail.zones, not known.held_back
        if progress.box is not None and not is_everywhere(progress.box):
            self._rules.follow(known.trail, progress.box)
        # A zone is often the ground, and the oddest patch a head.
        if progress.extent is not None and not is_everywhere(progress.extent):
            self._rules.touch(known.trail, progress.extent)
        if known.held_back:
            known.held_back = self._rules.held_back(known.trail, progress.lasts_s)
        if (known.trail.zones, not known.held_back) != before:
            self._announce("event_update", known)

    def _turned_fault(self, known: _Open, event: Event) -> None:
        known.event, known.trail.is_fault = event, True
        self._went_on(known, Ongoing(event.id, 0, event.times.peak_s, None))
        self._announce("camera_change", known)

    def _announce(self, kind: str, known: _Open) -> None:
        fields = self._fields(known, AT_START)
        if known.recording:
            known.recording.put(known.event, "open", fields)
        self._say(kind, **fields, **known.snapshot)

    def _ended(self, known: _Open, event: Event, state: State) -> None:
        known.event, recording = event, known.recording
        fields = self._fields(known, AT_END if self._live else (*AT_END, "end_video"))
        if not (self.recorder and recording):
            self._say("event_end", **fields)
            return
        take = self.recorder.finish(event)

        def end() -> None:
            clip = recording.end(event, take)
            recording.put(event, "ended", fields, take)
            self._say("event_end", **fields, **clip)

        def illustrate() -> None:
            recording.illustrate(event, take, state)
            recording.put(event, "ended", fields, take)

        self._ending = self._aside.submit(end)
        self._aside.submit(illustrate)

    def _fields(self, known: _Open, names: tuple[str, ...]) -> dict[str, Any]:
        fields = known.event.record(*names, *([] if self._live else ["video"]), digits=3)
        return fields | {"zones": known.trail.zones} | ({"held_back": known.held_back} if known.held_back else {})


def _places(event: Event) -> list[np.ndarray]:
    """Where it has been. A moment in which only the picture as a whole was odd does not put it everywhere."""
    return [box for box in event.track[:, 2:] if not is_everywhere(box)] or [WHOLE_FRAME[0]]
