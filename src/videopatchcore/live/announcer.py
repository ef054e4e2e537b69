"""One connection's events as messages, with their snapshots and clips."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import av

from ..engine.event import Event, EventStart, FaultStart
from ..engine.judge import Finding, Judged
from ..engine.scores import Scores
from ..results.wording import NOT_JUDGED
from .recordings import Recorder

AT_START = ("id", "start", "start_s", "peak_score", "cause", "box")
AT_END = (*AT_START, "end", "end_s", "settled")


class Announcer:
    def __init__(self, say: Callable[..., None], recorder: Recorder | None, *, live: bool) -> None:
        self._say = say
        self._recorder = recorder
        self._live = live
        # Encoding a clip takes long enough to cost footage, so it does not hold up the scoring.
        self._aside = ThreadPoolExecutor(1, thread_name_prefix="vpc-clip")
        self._ending: Future[None] | None = None
        self._said_not_judged = False

    def tell(self, findings: Iterable[Finding]) -> None:
        for found in findings:
            match found:
                case EventStart(event):
                    self._started(event)
                case FaultStart(event):
                    self._say("camera_change", **self._fields(event, AT_START))
                case Event():
                    self._ended(found)
                case Scores() if found.speed_not_judged_s and not self._said_not_judged:
                    self._said_not_judged = True
                    self._say("speed_not_judged", reason=NOT_JUDGED)
                case Judged(until_s) if self._recorder:
                    self._recorder.release(until_s)

    def close(self) -> None:
        self._aside.shutdown()

    def _started(self, event: Event) -> None:
        if self._ending:
            self._ending.result()
        snapshot = self._stored("snapshot", self._recorder.begin(event)) if self._recorder else {}
        self._say("event_start", **self._fields(event, AT_START), **snapshot)

    def _ended(self, event: Event) -> None:
        fields = self._fields(event, AT_END if self._live else (*AT_END, "end_video"))
        if self._recorder:
            store_evidence, store_clip = self._recorder.evidence(event), self._recorder.finish(event)

            def end() -> None:
                self._stored("evidence", store_evidence)
                self._say("event_end", **fields, **self._stored("clip", store_clip))

            self._ending = self._aside.submit(end)
        else:
            self._say("event_end", **fields)

    def _fields(self, event: Event, names: tuple[str, ...]) -> dict[str, Any]:
        return event.record(*names, *([] if self._live else ["video"]), digits=3)

    def _stored(self, kind: str, store: Callable[[], str]) -> dict[str, str]:
        try:
            return {kind: store()}
        except (OSError, av.FFmpegError) as error:
            self._say("error", reason=f"Cannot store the {kind}: {error.strerror}.")
            return {}
