"""Clips through an extractor and the signals, on the workers. Fitting, learning and scoring all start here."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Generic, TypeVar

from ..backends.pool import Pool
from ..signals.extractor import Reader, Sight
from ..signals.patches import Seen
from ..signals.signal import Signal
from ..video.clips import Clip, Span

T = TypeVar("T")


@dataclass(frozen=True)
class Observation(Generic[T]):
    span: Span
    results: dict[str, T]  # by signal
    fresh: frozenset[str]  # the others' results are those of an earlier clip, since when nothing has changed


class Observer(Generic[T]):
    """`use` makes a result from a signal's patches, on the same worker. Observations come in the clips' order."""

    def __init__(
        self, reader: Reader, signals: Sequence[Signal], pool: Pool, use: Callable[[Signal, Seen], T]
    ) -> None:
        self._reader = reader
        self._signals = signals
        self._pool = pool
        self._use = use
        self._under_way: deque[tuple[Span, Future[dict[str, T]]]] = deque()
        self._latest: dict[str, T] = {}

    def add(self, clip: Clip) -> list[Observation[T]]:
        """Start on a clip, and return those that are done. It waits only while every worker has work."""
        self._under_way.append((clip.span, self._pool.submit(self._observe, self._reader.job(clip))))
        return self.collect(most_left=self._pool.workers + 1)

    def collect(self, most_left: float) -> list[Observation[T]]:
        """Those that are done, after waiting until no more than `most_left` are not."""
        done = []
        while self._under_way and (len(self._under_way) > most_left or self._under_way[0][1].done()):
            span, future = self._under_way.popleft()
            fresh = future.result()
            self._latest = self._latest | fresh
            done.append(Observation(span, self._latest, frozenset(fresh)))
        return done

    def finish(self) -> list[Observation[T]]:
        done = self.collect(most_left=0)
        self._reader.finish()
        return done

    def over(self, clips: Iterable[Clip]) -> Iterator[Observation[T]]:
        for clip in clips:
            yield from self.add(clip)
        yield from self.finish()

    def _observe(self, job: Callable[[], Sight]) -> dict[str, T]:
        sight, results = job(), {}
        for signal in self._signals:
            if seen := signal.see_still(sight) if sight.still else signal.see(sight):
                results[signal.name] = self._use(signal, seen)
        return results
