"""Teaching a model one event, from its evidence."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

import numpy as np

from ..engine.fusion import Fusion
from ..engine.scorer import Scorer
from ..engine.taught import Taught
from ..errors import UsageError
from ..model.evidence import EventFacts, Evidence
from ..model.lessons import Lesson
from ..model.state import Source
from ..signals.landmarks import SIZE


def lesson_of(evidence: Evidence, scorer: Scorer) -> Lesson:
    facts, state = evidence.facts, scorer.state
    if reason := _refusal(evidence, scorer):
        raise UsageError(f"The event {facts.id} cannot be learned: {reason}.")
    # Not by its id alone: what a lesson leaves of an event can start in the same frame.
    if number := next((id for id, taught in state.events.items() if taught.facts == facts), None):
        raise UsageError(f"The model has learned the event {facts.id} already, as lesson {number}.")
    frames, now = max(1, round((facts.end_s - facts.start_s) * state.fps)), datetime.now(UTC).isoformat()
    source = Source(
        0, "learned", facts.video, None, "", facts.start_s, facts.end_s, frames, state.fps, now, facts.id
    )
    return Lesson(source, {}, evidence)


def removed_by(lesson: Evidence, others: Iterable[Evidence], scorer: Scorer) -> Iterator[EventFacts]:
    """Those that `scorer` would still raise, and would not with the lesson. Their evidence only estimates that."""
    state = scorer.state
    fusion = Fusion(state.signals, state.scoring)
    taught = Taught([lesson], state, scorer.extractor, scorer.indexes[state.look.name])
    for other in others:
        if other.facts.id == lesson.facts.id or _refusal(other, scorer):
            continue
        # By signal: the level as it was flagged, with the lessons so far, and with this one too.
        levels = np.zeros((3, len(state.signals)))
        for column, signal in enumerate(state.signals):
            if (marks := other.marks.get(signal.name)) and not signal.is_fault:
                vectors = taught.vectors_of(signal.name, marks.vectors)
                looks = None if signal.is_look else marks.looks
                distances = [scorer.indexes[signal.name].distances(vectors)]
                distances += [each.distances(signal.name, vectors, looks) for each in (scorer.taught, taught)]
                levels[:, column] = state.level(signal, np.minimum.accumulate(distances).max(axis=1))
        flagged, before, after = fusion.oddness(levels)
        # Single patches reach higher than the smoothed score does, so only their ratios count.
        if after < other.facts.threshold * flagged / other.facts.peak_score <= before:
            yield other.facts


def _refusal(evidence: Evidence, scorer: Scorer) -> str | None:
    state, facts = scorer.state, evidence.facts
    if facts.was_blind:
        return "the camera was blank, covered, frozen or moved in it, and no lesson makes that normal"
    if setting := facts.differing(state.settings.feature_kind()):
        return f"it was found by a model with another {setting}. Score its footage again with this one"
    for signal in state.signals:
        if signal.is_view and (view := evidence.marks.get(signal.name)):
            distance = scorer.indexes[signal.name].farthest(view.vectors.astype(np.float32))
            if state.is_blind(signal, distance, view.looks.astype(np.float32).reshape(SIZE[::-1])):
                return "it is from another camera than this model's, or the camera has been moved"
    return None
