"""Clips through an extractor and the signals, on the workers. Fitting, learning and scoring all start here."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..backends.pool import Pool
from ..signals.extractor import Reader, Sight
from ..signals.patches import Seen
from ..signals.signal import Signal
from ..video.clips import Clip, Span

type _Outcome[T] = tuple[dict[str, T], np.ndarray | None]

# Still clips cost nothing, so many may wait behind one that is being encoded.
MOST_WAITING = 64
# Clips differ much in cost, so a recording is read this far ahead to keep the workers busy.
MOST_AHEAD = 24
PIXELS_AHEAD = 40_000_000


@dataclass(frozen=True)
class Observation[T]:
    span: Span
    results: dict[str, T]  # by signal
    fresh: frozenset[str]  # the others' results are those of an earlier clip, since when nothing has changed
    thumbnail: np.ndarray


class Observer[T]:
    """`use` makes a result from a signal's patches, on the same worker. Observations come in the clips' order."""

    def __init__(
        self, reader: Reader, signals: Sequence[Signal], pool: Pool, use: Callable[[Signal, Seen, Span], T]
    ) -> None:
        self._reader = reader
        self._signals = signals
        self._pool = pool
        self._use = use
        self._under_way: deque[tuple[Span, Future[_Outcome[T]]]] = deque()
        self._busy: deque[Future[_Outcome[T]]] = deque()  # the latest that went to the workers
        self._latest: dict[str, T] = {}
        self._small = np.zeros(0)

    def add(self, clip: Clip, *, is_recorded: bool = False) -> list[Observation[T]]:
        """Start on a clip, and return those that are done. It waits only while every worker has work."""
        span, job = clip.span, self._reader.job(clip)
        if isinstance(job, Sight):
            future = Future[_Outcome[T]]()
            future.set_result(self._observe(span, lambda: job))
        else:
            self._busy.append(future := self._pool.submit(partial(self._observe, span), job))
        self._under_way.append((span, future))
        pixels = span.size[0] * span.size[1] * len(span.stamps)
        while len(self._busy) > self._pool.workers + max(1, is_recorded * min(MOST_AHEAD, PIXELS_AHEAD // pixels)):
            self._busy.popleft().result()
        return self.collect(most_left=MOST_WAITING + self._pool.workers)

    def collect(self, most_left: float) -> list[Observation[T]]:
        """Those that are done, after waiting until no more than `most_left` are not."""
        done = []
        while self._under_way and (len(self._under_way) > most_left or self._under_way[0][1].done()):
            span, future = self._under_way.popleft()
            fresh, small = future.result()
            self._latest = self._latest | fresh
            if small is not None:
                self._small = small
            done.append(Observation(span, self._latest, frozenset(fresh), self._small))
        return done

    def finish(self) -> list[Observation[T]]:
        done = self.collect(most_left=0)
        self._reader.finish()
        return done

    def over(self, clips: Iterable[Clip]) -> Iterator[Observation[T]]:
        for clip in clips:
            yield from self.add(clip, is_recorded=True)
        yield from self.finish()

    def _observe(self, span: Span, job: Callable[[], Sight]) -> _Outcome[T]:
        sight, results = job(), {}
        for signal in self._signals:
            if seen := signal.see_still(sight) if sight.still else signal.see(sight):
                results[signal.name] = self._use(signal, seen, span)
        return results, None if sight.still else sight.thumbnail
