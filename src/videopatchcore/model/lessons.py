"""The log of what a model was told is normal too."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..errors import UsageError
from ..memory.bank import Bank
from .state import Source, State


@dataclass(frozen=True)
class Lesson:
    source: Source  # its id is 0 until a model gives it one
    rows: dict[str, Bank]


def with_lessons(state: State, lessons: Sequence[Lesson]) -> State:
    """They become the last sources. One that has an id keeps it if that is free."""
    sources, next_source = list(state.sources), state.next_source
    rows = {name: [bank] for name, bank in state.banks.items()}
    taken = {source.id for source in sources}
    for lesson in lessons:
        if (id := lesson.source.id) == 0 or id in taken:
            id, next_source = next_source, next_source + 1
        taken.add(id)
        sources.append(replace(lesson.source, id=id))
        for name, bank in lesson.rows.items():
            rows[name].append(replace(bank, sources=np.full(len(bank), id, np.int32)))
    banks = {name: Bank.join(parts) for name, parts in rows.items()}
    return replace(state, banks=banks, sources=sources, next_source=next_source)


def without_lessons(state: State, ids: Sequence[int]) -> State:
    learned = [source.id for source in state.lessons]
    if unknown := set(ids) - set(learned):
        choices = ", ".join(map(str, learned)) or "none"
        raise UsageError(f"{min(unknown)} is not a learned source of this model. It has: {choices}.")
    return replace(
        state,
        banks={name: bank[~np.isin(bank.sources, ids)] for name, bank in state.banks.items()},
        sources=[source for source in state.sources if source.id not in ids],
    )


def lessons_lacking(state: State, lessons: Sequence[Source]) -> list[Source]:
    """Those of `lessons` whose stretch of footage `state` has not been taught."""
    known = {_stretch(source) for source in state.lessons}
    return [source for source in lessons if _stretch(source) not in known]


def _stretch(source: Source) -> tuple[str | None, float, float]:
    return source.fingerprint or source.learned_at, round(source.start_s, 2), round(source.end_s, 2)
