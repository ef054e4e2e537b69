"""Scoring recordings, so that the work can be resumed and shared out."""

from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..backends.cluster import LOST, run_all
from ..progress import Advance, progress_bar
from ..video.segment import Failure
from ..video.timeline import Timeline
from ..workspace import key_of, recall, workspace
from .legs import Leg, Legs
from .results import Update
from .scorer import Scorer


@dataclass(frozen=True)
class Scan:
    scorer: Scorer
    digest: str  # the model's
    threshold: float
    timelines: list[Timeline]
    refused: list[Failure]  # the inputs that are on no timeline
    ray: str | None = None
    progress: bool = False
    heat: bool = False

    @contextmanager
    def updates(self) -> Iterator[Iterator[Update]]:
        """If the block is interrupted, the same scan later goes on from the legs that were finished."""
        # Named by where the footage starts, so that files can be added to it between two runs.
        start = self.timelines[0].entries[0].video.path if self.timelines else None
        ignored = self.scorer.ignored and self.scorer.ignored.ignored.tobytes()
        key = key_of("score", self.digest, self.threshold, self.heat, ignored, start.resolve()) if start else None
        with workspace(key) as folder, closing(self._updates(folder)) as updates:
            yield updates

    def _updates(self, folder: Path) -> Generator[Update]:
        yield from self.refused
        files = defaultdict(list)
        for file in folder.iterdir():
            files[file.name.partition("-")[0]].append(file)
        all_legs = [
            Legs(timeline, self.scorer, self.threshold, folder, heat=self.heat) for timeline in self.timelines
        ]
        plans = [list(self._plan(legs, legs.finished(files))) for legs in all_legs]
        batches = [(place, step) for place, plan in enumerate(plans) for step in plan if isinstance(step, range)]

        total_s = sum(timeline.wanted_s for timeline in self.timelines) or None
        with progress_bar("Scoring", total_s, shown=self.progress) as advance:
            if not all(entry.video.path for timeline in self.timelines for entry in timeline.entries):
                yield from (update for legs in all_legs for update in legs.unstored(advance))
                return
            made = run_all(
                partial(_make, all_legs),
                batches,
                self.ray,
                advance,
                gpu=self.scorer.state.basis.encoder.can_use_gpu,
            )
            with closing(made):
                for legs, plan in zip(all_legs, plans, strict=True):
                    yield from _in_order(legs, _legs_of(legs.timeline, plan, made, advance), advance)

    def _plan(self, legs: Legs, finished: dict[int, Leg]) -> Iterator[Leg | range]:
        """The legs that are finished, and on a cluster batches of entries for the rest."""
        position, count = 0, len(legs.timeline)
        while position < count:
            if leg := finished.get(position):
                yield leg
                position = leg.numbers.stop
                continue
            rest = range(position, next((first for first in finished if first > position), count))
            yield from legs.timeline.batches(rest) if self.ray else []
            position = rest.stop


def _make(all_legs: list[Legs], batch: tuple[int, range], advance: Advance) -> Iterator[Leg]:
    return all_legs[batch[0]].make(batch[1], advance, follows_on=False)


def _legs_of(
    timeline: Timeline, plan: list[Leg | range], made: Iterator[Iterable[Leg] | None], advance: Advance
) -> Iterator[Leg | None]:
    """None stands for a batch that was lost."""
    for step in plan:
        if isinstance(step, Leg):
            advance(timeline[step.numbers].wanted_s)
            yield step
        else:
            yield from [None] if (legs := next(made)) is None else legs


def _in_order(legs: Legs, ready: Iterable[Leg | None], advance: Advance) -> Iterator[Update]:
    """What lies between the legs that are ready is scored here."""
    position, is_lost = 0, False

    def up_to(stop: int) -> Iterator[Update]:
        nonlocal position
        if is_lost:
            yield from _given_up(legs.timeline[range(position, stop)])
            position = max(position, stop)
        if position < stop:
            for leg in legs.make(range(position, stop), advance, follows_on=True):
                yield from recall(leg.file)
                position = leg.numbers.stop

    for leg in ready:
        if leg is None:
            is_lost = True
            continue
        yield from up_to(leg.numbers.start)
        # An earlier leg may have run on over this one.
        if leg.numbers.start == position:
            yield from recall(leg.file)
            position, is_lost = leg.numbers.stop, False
    yield from up_to(len(legs.timeline))


def _given_up(part: Timeline) -> list[Failure]:
    return [Failure(entry.video.name, f"{entry.video.name} was given up: {LOST}.") for entry in part.entries]
