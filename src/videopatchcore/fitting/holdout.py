"""A bounded sample of the normal footage's query patches, kept on disk until the memories are complete."""

import hashlib
import heapq
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..engine.observer import Observation
from ..memory.latest import Latest
from ..signals.patches import Seen
from ..video.clips import Span
from ..workspace import recall, store

BUDGET_S = 1200
RUN_S = 20
# Of footage that is longer, and so is read a second time anyway, no more than this is kept.
BUDGET_BYTES = 120 << 20


class Queries(NamedTuple):
    vectors: np.ndarray
    places: np.ndarray | None


@dataclass(order=True)
class StoredRun:
    rank: str
    first_id: int = field(compare=False)  # of the source that starts its timeline
    start_s: float = field(compare=False)
    seconds: float = field(compare=False)
    file: Path = field(compare=False)
    size: int = field(compare=False)

    def clips(self) -> Iterator[tuple[Span, dict[str, Queries]]]:
        """With the queries of those signals that have new ones."""
        tables = defaultdict[str, dict[int, np.ndarray]](dict)  # by signal and place
        for span, stored in recall(self.file):
            queries = {}
            for name, (vectors, places, changed) in stored.items():
                if len(changed):
                    tables[name].update(zip(changed.tolist(), vectors, strict=True))
                if places is not None and len(places):
                    vectors = np.array([tables[name][place] for place in places.tolist()])
                queries[name] = Queries(vectors.astype(np.float32), places)
            yield span, queries


class Holdout:
    """Runs are ranked by a hash, so that the sample is even, and the same in whatever order they come."""

    def __init__(self, all_s: float) -> None:
        """`all_s` is the length of all the footage."""
        self.runs: list[StoredRun] = []
        self.seconds = 0.0
        self._room = BUDGET_BYTES if all_s > BUDGET_S else math.inf

    def add(self, run: StoredRun) -> None:
        heapq.heappush(self.runs, run)
        self.seconds, self._room = self.seconds + run.seconds, self._room - run.size
        while self.seconds - self.runs[0].seconds >= BUDGET_S or self._room + self.runs[0].size <= 0:
            dropped = heapq.heappop(self.runs)
            self.seconds, self._room = self.seconds - dropped.seconds, self._room + dropped.size
            dropped.file.unlink(missing_ok=True)

    def wants(self, rank: str) -> bool:
        return (self.seconds < BUDGET_S and self._room > 0) or rank > self.runs[0].rank


class Sampler:
    """Cuts one batch's clips into runs, and stores those that may end up in the sample."""

    def __init__(self, folder: Path, first_id: int, all_s: float) -> None:
        self._folder = folder
        self._first_id = first_id
        self._holdout = Holdout(all_s)
        self._start_s = -math.inf
        self._rank: str | None = None  # of this run, if it is wanted
        self._clips: list[tuple[Span, dict[str, tuple]]] = []
        self._latest = defaultdict[str, Latest](Latest)

    def add(self, clip: Observation[Seen]) -> None:
        if clip.span.start_s - self._start_s >= RUN_S:
            self._end_run()
            first = clip.span.stamps[0]
            rank = hashlib.sha256(f"{first.segment.fingerprint} {first.frame}".encode()).hexdigest()[:16]
            self._start_s, self._rank = clip.span.start_s, rank if self._holdout.wants(rank) else None
        if self._rank:
            names = clip.fresh if self._clips else clip.results
            self._clips.append((clip.span, {name: self._stored(name, clip.results[name]) for name in names}))

    def finish(self) -> list[StoredRun]:
        self._end_run()
        return self._holdout.runs

    def _stored(self, name: str, seen: Seen) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
        """The vectors that have changed, all places, and those vectors' places."""
        vectors, places = seen.query.vectors, seen.places
        if places is None:
            return vectors.astype(np.float16), None, np.zeros(0, int)
        changed = self._latest[name].replace(places, vectors)
        return vectors[changed].astype(np.float16), places.astype(np.int16), places[changed].astype(np.int16)

    def _end_run(self) -> None:
        clips, self._clips = self._clips, []
        self._latest.clear()
        if self._rank and clips:
            store(file := self._folder / f"held-out-{self._rank}", clips)
            seconds = sum(span.duration_s for span, _ in clips)
            self._holdout.add(
                StoredRun(self._rank, self._first_id, self._start_s, seconds, file, file.stat().st_size)
            )
