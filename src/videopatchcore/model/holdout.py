"""A bounded sample of the normal footage's query patches, kept on disk until the memories are complete."""

import hashlib
import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..extractors.patches import Observation
from ..memory.bank import Bank
from ..progress import Advance
from ..scoring.calibration import Run
from ..threads import pipelined
from ..video.clips import Span

BUDGET_S = 1200
RUN_S = 20


@dataclass(order=True)
class _Stored:
    rank: int
    source: int = field(compare=False)
    spans: list[Span] = field(compare=False)
    file: Path = field(compare=False)


class Holdout:
    """Runs are ranked by a hash, so that the sample is even, and the same in whatever order they come."""

    def __init__(self, folder: Path, names: list[str]) -> None:
        self.seconds = 0.0
        self._folder = folder
        self._names = names
        self._kept: list[_Stored] = []
        self._run: list[tuple[Span, list[np.ndarray]]] = []

    def add(self, source: int, fingerprint: str, seen: Observation) -> None:
        if self._run and seen.span.start_s - self._run[0][0].start_s >= RUN_S:
            self.end_run(source, fingerprint)
        self._run.append((seen.span, [seen.query[name].vectors for name in self._names]))

    def end_run(self, source: int, fingerprint: str) -> None:
        run, self._run = self._run, []
        spans = [span for span, _ in run]
        digest = hashlib.sha256(f"{fingerprint} {spans[0].indices[0]}".encode()).hexdigest()[:16]
        stored = _Stored(int(digest, 16), source, spans, self._folder / f"{source}-{digest}.npy")
        if self.seconds >= BUDGET_S and stored < self._kept[0]:
            return
        with stored.file.open("wb") as file:
            for _, queries in run:
                for vectors in queries:
                    np.save(file, vectors)
        heapq.heappush(self._kept, stored)
        self.seconds += _seconds(stored)
        while self.seconds - _seconds(self._kept[0]) >= BUDGET_S:
            dropped = heapq.heappop(self._kept)
            self.seconds -= _seconds(dropped)
            dropped.file.unlink()

    def discard(self, source: int) -> None:
        """Forget a video that failed midway."""
        self._run = []
        self._kept = sorted(stored for stored in self._kept if stored.source != source)
        self.seconds = sum(map(_seconds, self._kept))

    def score(self, banks: dict[str, Bank], apart_s: float, advance: Advance) -> Iterator[Run]:
        """Each clip against what is left without its own video's rows from within `apart_s` of it."""

        def distances(stored: _Stored) -> Run:
            rows = []
            with stored.file.open("rb") as file:
                for span in stored.spans:
                    rows.append([distance(banks[name], np.load(file), stored.source, span) for name in self._names])
            return Run(stored.source, stored.spans, np.array(rows))

        def distance(bank: Bank, queries: np.ndarray, source: int, span: Span) -> float:
            near = (bank.sources == source) & (np.abs(bank.times_s - span.start_s) < apart_s)
            return bank.farthest(queries, near)[1]

        for run in pipelined(distances, sorted(self._kept, key=lambda s: (s.source, s.spans[0].start_s))):
            advance(sum(span.duration_s for span in run.spans))
            yield run


def _seconds(stored: _Stored) -> float:
    return sum(span.duration_s for span in stored.spans)
