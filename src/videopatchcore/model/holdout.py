"""A bounded sample of the normal footage's query patches, kept on disk until the memories are complete."""

import hashlib
import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..extractors.patches import Observation
from ..video.clips import Span
from ..workspace import store

BUDGET_S = 1200
RUN_S = 20


@dataclass(order=True)
class StoredRun:
    rank: str
    source: int = field(compare=False)
    start_s: float = field(compare=False)
    seconds: float = field(compare=False)
    file: Path = field(compare=False)


class Holdout:
    """Runs are ranked by a hash, so that the sample is even, and the same in whatever order they come."""

    def __init__(self) -> None:
        self.runs: list[StoredRun] = []
        self.seconds = 0.0

    def add(self, run: StoredRun) -> None:
        heapq.heappush(self.runs, run)
        self.seconds += run.seconds
        while self.seconds - self.runs[0].seconds >= BUDGET_S:
            dropped = heapq.heappop(self.runs)
            self.seconds -= dropped.seconds
            dropped.file.unlink(missing_ok=True)

    def sampling(
        self, observations: Iterable[Observation], source: int, fingerprint: str, folder: Path
    ) -> Iterator[Observation]:
        """Pass one video's observations on, and keep some."""
        clips: list[tuple[Span, dict[str, np.ndarray]]] = []

        def end_run() -> None:
            first = clips[0][0]
            rank = hashlib.sha256(f"{fingerprint} {first.indices[0]}".encode()).hexdigest()[:16]
            if self.seconds < BUDGET_S or rank > self.runs[0].rank:
                store(file := folder / f"held-out-{rank}", clips)
                self.add(StoredRun(rank, source, first.start_s, sum(span.duration_s for span, _ in clips), file))
            clips.clear()

        for seen in observations:
            if clips and seen.span.start_s - clips[0][0].start_s >= RUN_S:
                end_run()
            clips.append((seen.span, {name: p.vectors.astype(np.float16) for name, p in seen.query.items()}))
            yield seen
        if clips:
            end_run()

    def covers(self, source: int, time_s: float) -> bool:
        return any(run.source == source and 0 <= time_s - run.start_s <= run.seconds for run in self.runs)
