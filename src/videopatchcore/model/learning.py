"""Adding "this is normal too" to a model, and taking it back."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np

from ..errors import UsageError
from ..extractors.boxes import BoxFiles
from ..extractors.patches import Extractor, Observation, Patches
from ..memory.bank import Bank
from ..memory.coreset import covering_prefix
from ..progress import Advance
from ..settings import Capacity
from ..video.source import Stretch, Video
from .memorizing import memorize, new_builders
from .reading import observe, warn_of_gap
from .state import Source, State

# Smoothing carries a clip's score this far, so a stretch is learned with that much on either side.
PADDING_S = 0.5
# For each memory: one call shares the first among its videos, and each gets at least the second.
MOST_ROWS = 4000
LEAST_ROWS = 100


@dataclass(frozen=True)
class Lesson:
    source: Source
    rows: dict[str, Bank]


def study(
    state: State, videos: Sequence[Video], stretch: Stretch, box_files: BoxFiles, advance: Advance
) -> list[Lesson]:
    """Other lessons are not counted on, so that each can be forgotten without undoing another."""
    fitted = without_sources(state, [source.id for source in state.sources if source.kind == "learned"])
    extractor, most_rows = state.extractor(box_files), max(LEAST_ROWS, MOST_ROWS // len(videos))
    return [_lesson(fitted, extractor, video, stretch, most_rows, advance) for video in videos]


def _lesson(
    state: State, extractor: Extractor, video: Video, stretch: Stretch, most_rows: int, advance: Advance
) -> Lesson:
    """The fewest rows that make the stretch as unremarkable as normal footage usually is."""
    banks = state.banks
    usual = dict(zip(banks, state.calibration.usual_distances, strict=True))

    def unexplained(observations: Iterable[Observation]) -> Iterator[Observation]:
        previous: Observation | None = None
        novel: dict[str, Patches] = {}
        for seen in observations:
            if seen.span.end_s <= stretch[0] - PADDING_S or seen.span.start_s >= stretch[1] + PADDING_S:
                continue
            # Queries are what is kept: under mismatched pooling nothing else would match them.
            for name, patches in seen.query.items():
                if previous is None or patches is not previous.query[name]:
                    novel = novel | {name: patches[banks[name].distances(patches.vectors) > usual[name]]}
            previous = seen
            yield replace(seen, memorize=novel)

    # Read a little further still, so that the clips at both ends are cut just as scoring cuts them.
    wider = [(max(0.0, stretch[0] - PADDING_S - 1), stretch[1] + PADDING_S + 1)]
    builders = new_builders(state.settings, Capacity(rows=most_rows))
    with closing(observe(video, extractor, state.view, warn_of_gap, wider)) as observations:
        source = memorize(video, 0, unexplained(observations), builders, advance)
    if source.end_s <= stretch[0]:
        raise UsageError(f"{video.name} ends at {source.end_s:.1f} s, before the stretch begins.")
    rows = {}
    for name, builder in builders.items():
        bank, strictness = builder.bank(), state.settings.lesson_strictness.get(name, 1)
        bank = bank[np.arange(covering_prefix(bank.vectors, usual[name] / strictness))]
        rows[name] = replace(bank, strictness=strictness * bank.strictness)
    start_s, end_s = max(source.start_s, stretch[0]), min(source.end_s, stretch[1])
    now = datetime.now(UTC).isoformat()
    return Lesson(replace(source, kind="learned", learned_at=now, start_s=start_s, end_s=end_s), rows)


def with_lessons(state: State, lessons: Sequence[Lesson]) -> State:
    """They become the last sources."""
    numbered = list(enumerate(lessons, max(source.id for source in state.sources) + 1))

    def rows(name: str) -> list[Bank]:
        return [replace(it.rows[name], sources=np.full(len(it.rows[name]), id, np.int32)) for id, it in numbered]

    banks = {name: Bank.join([bank, *rows(name)]) for name, bank in state.banks.items()}
    return replace(
        state, banks=banks, sources=[*state.sources, *(replace(it.source, id=id) for id, it in numbered)]
    )


def without_sources(state: State, ids: Sequence[int]) -> State:
    learned = [source.id for source in state.sources if source.kind == "learned"]
    if unknown := set(ids) - set(learned):
        choices = ", ".join(map(str, learned)) or "none"
        raise UsageError(f"{min(unknown)} is not a learned source of this model. It has: {choices}.")
    return replace(
        state,
        banks={name: bank[~np.isin(bank.sources, ids)] for name, bank in state.banks.items()},
        sources=[source for source in state.sources if source.id not in ids],
    )
