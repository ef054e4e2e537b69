"""The long part of a fit: a map over the videos and a merge, which can be resumed and distributed."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from ..cluster import run_all
from ..errors import InputError
from ..extractors.patches import Extractor
from ..memory.bank import Bank
from ..memory.builder import BankBuilder
from ..progress import Advance
from ..settings import Settings
from ..video.source import Video
from ..workspace import recall, store
from .holdout import Holdout, StoredRun
from .memorizing import memorize, new_builders
from .reading import observe, warn_of_gap
from .state import Source, View

# Finished videos wait on disk. After this many, the merged state takes their place.
CHECKPOINT_EVERY = 32


@dataclass(frozen=True)
class _Part:
    source: Source
    banks: dict[str, Bank]
    runs: list[StoredRun]


@dataclass
class Gathered:
    builders: dict[str, BankBuilder]
    holdout: Holdout = field(default_factory=Holdout)
    sources: list[Source] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    done: int = 0


@dataclass(frozen=True)
class FitVideo:
    """Leaves a video's part in the folder, or returns why it cannot."""

    settings: Settings
    extractor: Extractor
    view: View
    folder: Path

    def file(self, number: int) -> Path:
        return self.folder / f"part-{number}"

    def __call__(self, numbered: tuple[int, Video], advance: Advance) -> str | None:
        number, video = numbered
        builders, holdout = new_builders(self.settings, self.settings.capacity), Holdout()
        try:
            with closing(observe(video, self.extractor, self.view, warn_of_gap)) as observations:
                sampled = holdout.sampling(observations, number, video.fingerprint(), self.folder)
                source = memorize(video, number, sampled, builders, advance)
        except InputError as error:
            return str(error)
        store(self.file(number), [_Part(source, {name: b.part() for name, b in builders.items()}, holdout.runs)])
        return None


def gather(task: FitVideo, videos: Sequence[Video], ray: str | None, advance: Advance) -> Gathered:
    checkpoint = task.folder / "checkpoint"
    if checkpoint.exists():
        (gathered,) = recall(checkpoint)
    else:
        gathered = Gathered(new_builders(task.settings, task.settings.capacity))
    advance(sum(source.end_s for source in gathered.sources))
    left = list(enumerate(videos, 1))[gathered.done :]
    unfinished = {number: video for number, video in left if not task.file(number).exists()}
    with closing(run_all(task, list(unfinished.items()), ray, advance, _lost)) as outcomes:
        for number, video in left:
            if number in unfinished and (reason := next(outcomes)):
                gathered.failed[video.name] = reason
            else:
                (part,) = recall(task.file(number))
                _merge(gathered, part)
                advance(0 if number in unfinished else part.source.end_s)
                del part
            gathered.done = number
            if number % CHECKPOINT_EVERY == 0:
                store(checkpoint, [gathered])
                for merged in range(number - CHECKPOINT_EVERY + 1, number + 1):
                    task.file(merged).unlink(missing_ok=True)
    return gathered


def _lost(numbered: tuple[int, Video], reason: str) -> str | None:
    return f"{numbered[1].name} was given up: {reason}."


def _merge(gathered: Gathered, part: _Part) -> None:
    gathered.sources.append(part.source)
    for name, bank in part.banks.items():
        gathered.builders[name].merge(bank)
    for run in part.runs:
        gathered.holdout.add(run)
