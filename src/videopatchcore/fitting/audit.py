"""Normal footage, measured as if the memories had not seen it."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..backends.backend import Backend
from ..engine.observer import Observer
from ..memory.bank import Bank
from ..memory.index import Index
from ..progress import Advance
from ..signals.extractor import Extractor
from ..signals.signal import Signal
from ..video.clips import Span, cut_clips
from ..video.timeline import Timeline, overlook
from ..workspace import recall
from .holdout import Holdout, StoredRun

# A clip is tested without the rows from this near: at most two minutes, and at most this share of all
# footage, so that short footage still has most of itself to be compared with.
APART_S = 120.0
APART_SHARE = 0.2
# Someone can walk on into the next timeline, so they count as laid end to end. They need not be, so less is hidden.
APART_ACROSS_S = 8.0
# A coreset picks outliers early, so suspects are sought among each memory's first rows.
FIRST_ROWS = 256
SUSPECTS = 3  # for each memory
AROUND_S = 3.0


@dataclass(frozen=True)
class Run:
    """Consecutive held-out clips. `distances` has a row for each, and a column for each signal."""

    first_id: int  # of the source that starts their timeline
    spans: list[Span]
    distances: np.ndarray


class Audit:
    """`timelines` are by the id of their first source, which is what a timeline is called here."""

    def __init__(
        self,
        banks: dict[str, Bank],
        timelines: Mapping[int, Timeline],
        seconds: float,
        backend: Backend,
        on_host: bool,
    ) -> None:
        self._timelines = timelines
        self._pool = backend.pool
        self._indexes = {name: Index(bank, backend, on_host=on_host) for name, bank in banks.items()}
        self._apart_s = min(APART_S, APART_SHARE * seconds)
        lengths_s = [timeline.entries[-1].end_s for timeline in timelines.values()]
        self._laid_at_s = dict(zip(timelines, itertools.accumulate(lengths_s, initial=0.0), strict=False))

        # By source's id, which counts from 1: its timeline, and where it starts on that.
        places = [
            (first_id, e.segment.offset_s) for first_id, timeline in timelines.items() for e in timeline.entries
        ]
        owners, offsets_s = (np.array([0, *column]) for column in zip(*places, strict=True))
        laid_at_s = np.array([self._laid_at_s.get(owner, 0) for owner in owners])
        self._owners = {name: owners[bank.sources] for name, bank in banks.items()}
        self._times_s = {name: (laid_at_s + offsets_s)[bank.sources] + bank.times_s for name, bank in banks.items()}

    def sampled(self, sample: Holdout, advance: Advance) -> list[Run]:
        def measure(stored: StoredRun) -> Run:
            run = self._run(stored.first_id, recall(stored.file))
            advance(stored.seconds)
            return run

        return self._pool.spread(measure, sorted(sample.runs, key=lambda run: (run.first_id, run.start_s)))

    def suspects(self, sample: Holdout, extractor: Extractor, signals: Sequence[Signal]) -> Iterator[Run]:
        """The stretches outside the sample that left the most isolated rows. An incident would be among them."""
        moments: dict[int, list[float]] = defaultdict(list)
        for signal in (signal for signal in signals if not signal.is_fault):
            fresh = (
                (first_id, time_s)
                for first_id, time_s in self._most_isolated(signal.name)
                if not sample.covers(first_id, time_s)
                and all(abs(time_s - other_s) > 3 * AROUND_S for other_s in moments[first_id])
            )
            for first_id, time_s in itertools.islice(fresh, SUSPECTS):
                moments[first_id].append(time_s)
        for first_id, times_s in sorted(item for item in moments.items() if item[1]):
            stretches = [(max(0.0, time_s - AROUND_S), time_s + AROUND_S) for time_s in sorted(times_s)]
            clips = cut_clips(self._timelines[first_id].frames(overlook, stretches), extractor.shape)
            observer = Observer(extractor.reader(), signals, self._pool, lambda signal, seen: seen.query.vectors)
            run = self._run(first_id, ((clip.span, clip.results) for clip in observer.over(clips)))
            if run.spans:
                yield run

    def _run(self, first_id: int, clips: Iterable[tuple[Span, dict[str, np.ndarray]]]) -> Run:
        """From clips with their query vectors by signal."""
        spans, rows = [], []
        for span, queries in clips:
            spans.append(span)
            rows.append([self._distance(name, queries[name], first_id, span.start_s) for name in self._indexes])
        return Run(first_id, spans, np.array(rows))

    def _most_isolated(self, name: str) -> list[tuple[int, float]]:
        vectors = self._indexes[name].bank.vectors[:FIRST_ROWS]
        owners = self._owners[name][:FIRST_ROWS].tolist()
        places = [
            (owner, float(self._times_s[name][row] - self._laid_at_s[owner])) for row, owner in enumerate(owners)
        ]
        distances = [self._distance(name, row[None], *place) for row, place in zip(vectors, places, strict=True)]
        return [places[row] for row in np.argsort(distances)[::-1]]

    def _distance(self, name: str, queries: np.ndarray, first_id: int, time_s: float) -> float:
        away_s = np.abs(self._times_s[name] - self._laid_at_s[first_id] - time_s)
        near = (away_s < self._apart_s) & ((self._owners[name] == first_id) | (away_s < APART_ACROSS_S))
        return self._indexes[name].farthest(queries.astype(np.float32), near)[1]
