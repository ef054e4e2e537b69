"""Normal footage, scored as if the memories had not seen it."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import av
import numpy as np

from ..errors import InputError
from ..extractors.camera import CAMERA
from ..extractors.patches import Extractor
from ..memory.bank import Bank
from ..progress import Advance
from ..scoring.calibration import Run
from ..threads import pipelined
from ..video.clips import Span
from ..video.source import Video, ignore_gap
from ..workspace import recall
from .holdout import Holdout
from .reading import observe
from .state import Source, View

# A clip is tested without the rows from this near: at most two minutes, and at most this share of all
# footage, so that short footage still has most of itself to be compared with.
APART_S = 120.0
APART_SHARE = 0.2
# Someone can walk on into the next video, so they count as laid end to end. They need not be, so less is hidden.
APART_ACROSS_S = 8.0
# A coreset picks outliers early, so suspects are sought among each memory's first rows.
FIRST_ROWS = 256
SUSPECTS = 3  # for each memory
AROUND_S = 3.0


class Audit:
    def __init__(self, banks: dict[str, Bank], sources: Sequence[Source]) -> None:
        self._banks = banks
        lengths_s = np.zeros(sources[-1].id + 1)
        lengths_s[[source.id for source in sources]] = [source.end_s for source in sources]
        self._starts_s = lengths_s.cumsum() - lengths_s
        self._apart_s = min(APART_S, APART_SHARE * sum(source.frames / source.fps for source in sources))
        self._times_s = {name: self._starts_s[bank.sources] + bank.times_s for name, bank in banks.items()}

    def sampled(self, sample: Holdout, advance: Advance) -> Iterator[Run]:
        in_order = sorted(sample.runs, key=lambda run: (run.source, run.start_s))
        for run in pipelined(lambda stored: self._run(stored.source, recall(stored.file)), in_order):
            advance(sum(span.duration_s for span in run.spans))
            yield run

    def suspects(self, sample: Holdout, videos: Sequence[Video], extractor: Extractor, view: View) -> Iterator[Run]:
        """The stretches outside the sample that left the most isolated rows. An incident would be among them."""
        moments: dict[int, list[float]] = defaultdict(list)
        for name in (name for name in self._banks if name != CAMERA):
            fresh = (
                (source, time_s)
                for source, time_s in self._most_isolated(name)
                if not sample.covers(source, time_s)
                and all(abs(time_s - t) > 3 * AROUND_S for t in moments[source])
            )
            for source, time_s in itertools.islice(fresh, SUSPECTS):
                moments[source].append(time_s)
        for source, times_s in sorted(item for item in moments.items() if item[1]):
            stretches = [(max(0.0, time_s - AROUND_S), time_s + AROUND_S) for time_s in sorted(times_s)]
            # It was read once already, and the fit must not fail over a list.
            with suppress(InputError, av.FFmpegError):
                seen = observe(videos[source - 1], extractor, view, ignore_gap, stretches)
                run = self._run(source, ((s.span, {n: p.vectors for n, p in s.query.items()}) for s in seen))
                if run.spans:
                    yield run

    def _run(self, source: int, clips: Iterable[tuple[Span, dict[str, np.ndarray]]]) -> Run:
        """From clips of one video, with their query vectors by memory."""
        spans, rows = [], []
        for span, queries in clips:
            spans.append(span)
            rows.append([self._distance(name, queries[name], source, span.start_s) for name in self._banks])
        return Run(source, spans, np.array(rows))

    def _most_isolated(self, name: str) -> list[tuple[int, float]]:
        bank = self._banks[name][np.arange(min(FIRST_ROWS, len(self._banks[name])))]
        places = list(zip(bank.sources.tolist(), bank.times_s.tolist(), strict=True))
        distances = [
            self._distance(name, row[None], *place) for row, place in zip(bank.vectors, places, strict=True)
        ]
        return [places[row] for row in np.argsort(distances)[::-1]]

    def _distance(self, name: str, queries: np.ndarray, source: int, time_s: float) -> float:
        bank, away_s = self._banks[name], np.abs(self._times_s[name] - self._starts_s[source] - time_s)
        near = (away_s < self._apart_s) & ((bank.sources == source) | (away_s < APART_ACROSS_S))
        return bank.farthest(queries.astype(np.float32), near)[1]
