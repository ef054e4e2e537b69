"""Scoring recordings: one as a stream, or many so that the work can be resumed and distributed."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..cluster import run_all
from ..errors import InputError
from ..extractors.boxes import BoxFiles
from ..extractors.patches import Extractor, Observation
from ..progress import Advance
from ..video.frame import Gap
from ..video.source import Video, stamp_of
from ..workspace import key_of, recall, store
from .judging import judge
from .reading import observe
from .results import Failure, Onset, Scores, Update
from .state import State


@dataclass(frozen=True)
class Scan:
    state: State
    threshold: float
    box_files: BoxFiles

    @cached_property
    def _extractor(self) -> Extractor:
        return self.state.extractor(self.box_files)

    def updates(self, video: Video, advance: Advance) -> Iterator[Update]:
        gaps: list[Gap] = []
        failures: list[Failure] = []

        def observations() -> Iterator[Observation]:
            # A failure ends them quietly, so that what was seen before it is still scored.
            try:
                yield from observe(video, self._extractor, self.state.view, gaps.append)
            except InputError as error:
                failures.append(Failure(video.name, str(error)))

        reached_s = 0.0
        for update in judge(video.name, observations(), self.state, self.threshold):
            if isinstance(update, Scores):
                advance(update.time_s[-1] - reached_s)
                reached_s = update.time_s[-1]
            if not isinstance(update, Onset):
                yield update
        yield from gaps
        yield from failures

    def resumable(
        self, videos: Sequence[Video], folder: Path, ray: str | None, advance: Advance
    ) -> Iterator[Update]:
        """`folder` must belong to this model and threshold. Videos that are finished there are not read again."""
        files = [folder / key_of(stamp_of(video), self.box_files.stamp(video)) for video in videos]
        unfinished = {file: video for file, video in zip(files, videos, strict=True) if not file.exists()}
        with closing(run_all(self._to_file, list(unfinished.items()), ray, advance, _lost)) as written:
            for file, video in zip(files, videos, strict=True):
                if file not in unfinished:
                    advance(video.duration_s() or 0)
                yield from recall(next(written) if file in unfinished else file)

    def _to_file(self, item: tuple[Path, Video], advance: Advance) -> Path:
        file, video = item
        failed = False

        def updates() -> Iterator[Update]:
            nonlocal failed
            for update in self.updates(video, advance):
                failed = isinstance(update, Failure)
                yield update

        # A failure may pass, so only a clean result takes the name that counts as finished.
        store(attempt := file.with_suffix(".attempt"), updates())
        return attempt if failed else attempt.replace(file)


def _lost(item: tuple[Path, Video], reason: str) -> Path:
    file, video = item
    store(attempt := file.with_suffix(".attempt"), [Failure(video.name, f"{video.name} was given up: {reason}.")])
    return attempt
