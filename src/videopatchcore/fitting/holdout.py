"""A bounded sample of the normal footage's query patches, kept on disk until the memories are complete."""

import hashlib
import heapq
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..video.clips import Span
from ..workspace import store

BUDGET_S = 1200
RUN_S = 20


@dataclass(order=True)
class StoredRun:
    rank: str
    first_id: int = field(compare=False)  # of the source that starts its timeline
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

    def wants(self, rank: str) -> bool:
        return self.seconds < BUDGET_S or rank > self.runs[0].rank


class Sampler:
    """Cuts one batch's clips into runs, and stores those that may end up in the sample."""

    def __init__(self, folder: Path, first_id: int) -> None:
        self._folder = folder
        self._first_id = first_id
        self._holdout = Holdout()
        self._clips: list[tuple[Span, dict[str, np.ndarray]]] = []

    def add(self, span: Span, queries: dict[str, np.ndarray]) -> None:
        if self._clips and span.start_s - self._clips[0][0].start_s >= RUN_S:
            self._end_run()
        self._clips.append((span, {name: vectors.astype(np.float16) for name, vectors in queries.items()}))

    def finish(self) -> list[StoredRun]:
        if self._clips:
            self._end_run()
        return self._holdout.runs

    def _end_run(self) -> None:
        clips, self._clips = self._clips, []
        first = clips[0][0].stamps[0]
        rank = hashlib.sha256(f"{first.segment.fingerprint} {first.frame}".encode()).hexdigest()[:16]
        if self._holdout.wants(rank):
            store(file := self._folder / f"held-out-{rank}", clips)
            seconds = sum(span.duration_s for span, _ in clips)
            self._holdout.add(StoredRun(rank, self._first_id, first.at_s, seconds, file))
