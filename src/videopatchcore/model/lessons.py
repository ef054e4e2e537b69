"""The log of what a model was told is normal too."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..errors import UsageError
from ..memory.bank import Bank
from .evidence import Evidence
from .state import Source, State

# For each signal. Every clip is compared with them all.
MOST_TAUGHT_ROWS = 20_000


@dataclass(frozen=True)
class Lesson:
    source: Source  # its id is 0 until a model gives it one
    rows: dict[str, Bank]  # for a stretch
    evidence: Evidence | None = None  # for an event


def lessons_in(state: State) -> list[Lesson]:
    """For a model that describes pictures in the very same way."""
    return [
        Lesson(
            source,
            {name: bank[bank.sources == source.id] for name, bank in state.banks.items()},
            state.events.get(source.id),
        )
        for source in state.lessons
    ]


def with_lessons(state: State, lessons: Sequence[Lesson], *, after: State | None = None) -> State:
    """They become the last sources. One that has an id keeps it if that is free.

    `after` is a model whose place this one takes. A number that has meant one lesson never means another.
    """
    sources, events = list(state.sources), dict(state.events)
    next_source = max(state.next_source, after.next_source if after else 0)
    rows = {name: [bank] for name, bank in state.banks.items()}
    taken = {source.id for source in sources}
    for lesson in lessons:
        if (id := lesson.source.id) == 0 or id in taken:
            id, next_source = next_source, next_source + 1
        taken.add(id)
        sources.append(replace(lesson.source, id=id))
        if lesson.evidence:
            events[id] = lesson.evidence
        for name, bank in lesson.rows.items():
            rows[name].append(replace(bank, sources=np.full(len(bank), id, np.int32)))
    banks = {name: Bank.join(parts) for name, parts in rows.items()}
    return replace(state, banks=banks, sources=sources, next_source=next_source, events=events)


def within_budget(state: State) -> State:
    ids = [source.id for source in state.lessons]
    for name, bank in state.banks.items():
        marks = [evidence.marks[name] for evidence in state.events.values() if name in evidence.marks]
        if np.isin(bank.sources, ids).sum() + sum(len(each.boxes) for each in marks) > MOST_TAUGHT_ROWS:
            raise UsageError(
                f"The lessons would hold more than {MOST_TAUGHT_ROWS:,} patches of {name}, which is the limit. "
                "Forget some, or fit again with their footage among the normal footage."
            )
    return state


def without_lessons(state: State, ids: Sequence[int]) -> State:
    learned = [source.id for source in state.lessons]
    if unknown := set(ids) - set(learned):
        choices = ", ".join(map(str, learned)) or "none"
        raise UsageError(f"{min(unknown)} is not a learned source of this model. It has: {choices}.")
    return replace(
        state,
        banks={name: bank[~np.isin(bank.sources, ids)] for name, bank in state.banks.items()},
        sources=[source for source in state.sources if source.id not in ids],
        events={id: evidence for id, evidence in state.events.items() if id not in ids},
    )


def lessons_lacking(state: State, lessons: Sequence[Source]) -> list[Source]:
    """Those of `lessons` that `state` has not been taught."""
    known = {_stretch(source) for source in state.lessons}
    return [source for source in lessons if _stretch(source) not in known]


def _stretch(source: Source) -> tuple[str | None, float, float]:
    return source.event or source.fingerprint or source.learned_at, round(source.start_s, 2), round(source.end_s, 2)
