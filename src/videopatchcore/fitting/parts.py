"""The long part of a fit: a map over batches of videos and a merge, which can be resumed and shared out."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..backends.backend import Backend
from ..backends.blas import single_threaded_blas
from ..backends.cluster import LOST, run_all
from ..engine.observer import Observer
from ..errors import needing_memory
from ..memory.bank import Bank
from ..memory.builder import BankBuilder
from ..model.state import Source
from ..progress import Advance
from ..signals.extractor import Basis, Options
from ..signals.patches import Seen
from ..signals.presets import Preset
from ..signals.signal import Signal
from ..video.clips import cut_clips
from ..video.segment import Failure, Gap
from ..video.timeline import Timeline
from ..workspace import recall, store
from .holdout import Holdout, Sampler, StoredRun
from .memories import Intake, new_builders

# Finished batches wait on disk. After this many, or this much, the merged state takes their place.
CHECKPOINT_EVERY = 32
CHECKPOINT_BYTES = 32 << 20


@dataclass(frozen=True)
class Batch:
    """Consecutive videos, read as one."""

    number: int
    timeline: Timeline
    first_id: int  # of the source that starts the whole timeline
    all_s: float  # the length of all batches together


@dataclass(frozen=True)
class _Part:
    sources: list[Source]
    banks: dict[str, Bank]
    runs: list[StoredRun]
    problems: list[Gap | Failure]


@dataclass
class Merged:
    builders: dict[str, BankBuilder]
    holdout: Holdout
    sources: list[Source] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    unseen: list[Gap] = field(default_factory=list)
    done: int = 0

    def add(self, part: _Part) -> None:
        self.sources += part.sources
        for name, bank in part.banks.items():
            self.builders[name].merge(bank)
        for run in part.runs:
            self.holdout.add(run)
        for problem in part.problems:
            if isinstance(problem, Gap):
                self.unseen.append(problem)
            else:
                self.failed[problem.video] = problem.reason


class Fitter:
    """Leaves each batch's part in the folder."""

    def __init__(
        self,
        settings: Preset,
        signals: list[Signal],
        basis: Basis,
        backend: Backend,
        options: Options,
        folder: Path,
    ) -> None:
        self.signals = signals
        self.extractor = settings.open(basis, backend, options)
        self.folder = folder
        self._settings = settings
        self._basis = basis
        self._backend = backend
        self._options = options

    def __reduce__(self) -> tuple[Any, ...]:
        return Fitter, (self._settings, self.signals, self._basis, self._backend, self._options, self.folder)

    def __call__(self, batch: Batch, advance: Advance) -> Iterator[Path]:
        with needing_memory(batch.timeline.entries[0].video.name), single_threaded_blas():
            store(file := self._file(batch.number), [self._part(batch, advance)])
        yield file

    def merged(self, batches: Sequence[Batch], ray: str | None, advance: Advance) -> Merged:
        checkpoint = self.folder / "checkpoint"
        merged = (
            next(recall(checkpoint)) if checkpoint.exists() else Merged(self._builders(), Holdout(batches[0].all_s))
        )
        waiting: list[Path] = []
        unfinished = {b.number: b for b in batches[merged.done :] if not self._file(b.number).exists()}
        advance(sum(batch.timeline.wanted_s for batch in batches if batch.number not in unfinished))
        with closing(
            run_all(self, list(unfinished.values()), ray, advance, gpu=self._basis.encoder.can_use_gpu)
        ) as outcomes:
            for batch in batches[merged.done :]:
                files = next(outcomes) if batch.number in unfinished else [self._file(batch.number)]
                for file in files or []:
                    merged.add(next(recall(file)))
                for entry in batch.timeline.entries if files is None else []:
                    merged.failed[entry.video.name] = f"{entry.video.name} was given up: {LOST}."
                merged.done = batch.number + 1
                waiting.append(self._file(batch.number))
                size = sum(file.stat().st_size for file in waiting if file.exists())
                if (len(waiting) >= CHECKPOINT_EVERY or size > CHECKPOINT_BYTES) and merged.done < len(batches):
                    store(checkpoint, [merged])
                    while waiting:
                        waiting.pop().unlink(missing_ok=True)
        return merged

    def _part(self, batch: Batch, advance: Advance) -> _Part:
        entries, problems = batch.timeline.entries, list[Gap | Failure]()
        builders, sampler = self._builders(), Sampler(self.folder, batch.first_id, batch.all_s)
        intake, memorizers = Intake(builders, batch.first_id), {s.name: s.memorizer() for s in self.signals}
        reader = self.extractor.reader({entry.segment.number for entry in entries})
        observer = Observer[Seen](reader, self.signals, self._backend.pool, lambda signal, seen, span: seen)
        for clip in observer.over(cut_clips(batch.timeline.frames(problems.append), self.extractor.shape)):
            span, results = clip.span, clip.results
            intake.add(span, {name: memorizers[name](results[name], span) for name in clip.fresh})
            sampler.add(clip)
            advance(span.duration_s)
        sources = [source for e in entries if (source := intake.source(e.segment.number, e.video))]
        banks = {name: builder.part() for name, builder in builders.items()} if sources else {}
        return _Part(sources, banks, sampler.finish(), problems)

    def _builders(self) -> dict[str, BankBuilder]:
        return new_builders(self.signals, self._settings.capacity(), self._backend)

    def _file(self, number: int) -> Path:
        return self.folder / f"part-{number}"
