"""What a verdict does to the store and to the model."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..backends.backend import Backend
from ..engine.scorer import Scorer
from ..errors import InputError, UsageError
from ..fitting.events import lesson_of, removed_by
from ..model.file import FileStamp, file_stamp, locked, read_model, write_model
from ..model.lessons import Lesson, with_lessons, within_budget, without_lessons
from ..model.state import State
from ..results.evidence import evidence_of, readable_evidence
from ..results.store import EventStore, Stored, Verdict

# A lesson is tried on this many other events, each of which takes some milliseconds.
MOST_COMPARED = 500


@dataclass(frozen=True)
class Proposal:
    lesson: Lesson
    removes: list[Stored]
    is_all: bool  # no event was left out of the comparison


class Verdicts:
    def __init__(self, store: EventStore, backend: Backend, on_incident: Callable[[Stored], None]) -> None:
        self._on_incident = on_incident
        self._store = store
        self._backend = backend
        self._lock = threading.Lock()
        self._stamps: dict[str, FileStamp] = {}  # of the models, when the store last followed them
        self._listed_at = -1
        self._proposed: tuple[tuple[Stored, FileStamp], Proposal] | None = None

    def follow_models(self) -> None:
        """Lessons are also given and taken back on the command line."""
        if not self._lock.acquire(blocking=False):
            return
        try:
            if (revision := self._store.revision()) != self._listed_at:
                self._listed_at = revision
                self._stamps = {model: self._stamps.get(model) for model in self._store.models()}
            for model, known in self._stamps.items():
                if (stamp := file_stamp(Path(model))) != known:
                    self._stamps[model] = stamp
                    with suppress(InputError):
                        self._store.follow_lessons(model, read_model(Path(model)).taught_events)
        finally:
            self._lock.release()

    def propose(self, event: Stored) -> Proposal:
        with self._lock:
            return self._proposal(event)

    def give(self, event: Stored, verdict: Verdict | None) -> None:
        """None takes a verdict back."""
        with self._lock:
            if verdict == "normal":
                self._teach(event)
                return
            if event.verdict == "normal" and event.taught_by:
                self._forget(event, event.taught_by.partition("-")[0])
            self._store.judge([event.id], verdict)
        if verdict == "incident":
            self._on_incident(event)

    def _teach(self, event: Stored) -> None:
        proposal = self._proposal(event)
        self._change(event, lambda state: within_budget(with_lessons(state, [proposal.lesson])))
        others = [self._store.get(other.id) for other in proposal.removes]
        self._store.judge(
            [event.id, *(each.id for each in others if each and not each.verdict)], "normal", event.id
        )

    def _forget(self, event: Stored, taught: str) -> None:
        state = self._change(
            event, lambda old: without_lessons(old, [s.id for s in old.lessons if s.event == taught])
        )
        self._store.follow_lessons(str(_model_of(event)), state.taught_events)

    def _proposal(self, event: Stored) -> Proposal:
        asked = event, file_stamp(_model_of(event))
        if not self._proposed or self._proposed[0] != asked:
            scorer = Scorer(read_model(_model_of(event)), self._backend, {})
            evidence = evidence_of(self._store, event)
            lesson, others = lesson_of(evidence, scorer), self._store.others_like(event, MOST_COMPARED + 1)
            found = removed_by(evidence, readable_evidence(self._store, others[:MOST_COMPARED]), scorer)
            ids = {event.event_id, *(facts.id for facts in found)}
            removes = [other for other in others if other.event_id in ids]
            self._proposed = asked, Proposal(lesson, removes, len(others) <= MOST_COMPARED)
        return self._proposed[1]

    def _change(self, event: Stored, change: Callable[[State], State]) -> State:
        with locked(path := _model_of(event)):
            write_model(state := change(read_model(path)), path)
        return state


def _model_of(event: Stored) -> Path:
    if event.model is None:
        raise UsageError("The model that found this event has no file, so it cannot be taught here.")
    return Path(event.model)
