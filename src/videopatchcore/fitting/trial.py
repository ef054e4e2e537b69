"""All of a long fit's footage through a detector, as if the memories had not seen it."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..backends.cluster import LOST, run_all
from ..engine.detector import Detector
from ..engine.fusion import Fusion
from ..engine.recent import WARM_UP_S
from ..engine.scorer import Scorer
from ..engine.scores import Scores
from ..errors import needing_memory
from ..progress import Advance
from ..video.timeline import Timeline, overlook
from ..workspace import recall, store
from .apart import Apart

log = logging.getLogger("videopatchcore")

# Of each stretch this long, only the highest frames are kept.
STRETCH_S = 30.0
# Long beside the footage that has to be read before each batch.
BATCH_S = 1800.0
# Only scores are wanted.
NO_EVENTS = 1e9


@dataclass(frozen=True)
class Peak:
    source: int
    time_s: float
    seconds: float  # of the footage that it stands for
    # A column for each signal. The rows are the frames in which the score, and then each signal, is highest.
    levels: np.ndarray


@dataclass(frozen=True)
class _Batch:
    first_id: int  # of the source that starts its timeline
    numbers: range
    timeline: Timeline  # those entries, and the ones just before


@dataclass(frozen=True)
class Trial:
    """Leaves each batch's peaks in the folder, so that it can be resumed and shared out."""

    scorer: Scorer
    apart: Apart
    folder: Path

    def peaks(self, timelines: Mapping[int, Timeline], ray: str | None, advance: Advance) -> list[Peak]:
        """In the footage's order. A batch that keeps killing its worker has none."""
        batches = [
            _Batch(first_id, numbers, timeline[range(timeline.around(numbers, WARM_UP_S).start, numbers.stop)])
            for first_id, timeline in timelines.items()
            for numbers in timeline.batches(range(len(timeline)), BATCH_S)
        ]
        unfinished = [batch for batch in batches if not self._file(batch).exists()]
        with closing(
            run_all(self, unfinished, ray, advance, gpu=self.scorer.state.basis.encoder.can_use_gpu)
        ) as made:
            for files in made:
                list(files or [])
        for batch in batches:
            if not self._file(batch).exists():
                name = batch.timeline.entries[-len(batch.numbers)].video.name
                log.warning("The footage from %s on has no part in the threshold: %s.", name, LOST)
        return [peak for batch in batches if self._file(batch).exists() for peak in recall(self._file(batch))]

    def __call__(self, batch: _Batch, advance: Advance) -> Iterator[Path]:
        with needing_memory(batch.timeline.entries[-1].video.name):
            store(file := self._file(batch), self._peaks_of(batch, advance))
        yield file

    def _peaks_of(self, batch: _Batch, advance: Advance) -> Iterator[Peak]:
        state, entries = self.scorer.state, batch.timeline.entries[-len(batch.numbers) :]
        sources = {source.id: source for source in state.sources}
        by_name = {e.video.name: sources.get(batch.first_id + e.segment.number) for e in entries}
        fusion = Fusion(state.signals, state.scoring)

        def peak_of(parts: list[Scores]) -> Peak:
            scores, source = Scores.join(parts), by_name[parts[0].video]
            assert source
            levels, seconds = np.column_stack(list(scores.levels.values())), len(scores.frame) / source.fps
            highest = int(fusion.oddness(levels).argmax())
            advance(seconds)
            return Peak(
                source.id, float(scores.time_s[highest]), seconds, levels[[highest, *levels.argmax(axis=0)]]
            )

        detector = Detector(
            self.scorer, NO_EVENTS, hidden=lambda name, span: self.apart.hidden(name, batch.first_id, span.start_s)
        )
        parts: list[Scores] = []
        for found in detector.over(
            batch.timeline.frames(overlook, [(entries[0].segment.offset_s - WARM_UP_S, np.inf)])
        ):
            if isinstance(found, Scores) and by_name.get(found.video):
                if parts and (found.video != parts[0].video or found.time_s[0] - parts[0].time_s[0] >= STRETCH_S):
                    yield peak_of(parts)
                    parts = []
                parts.append(found)
        if parts:
            yield peak_of(parts)

    def _file(self, batch: _Batch) -> Path:
        return self.folder / f"trial-{batch.first_id + batch.numbers.start}"
