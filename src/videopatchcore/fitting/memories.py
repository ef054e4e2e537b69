"""Memories while they are being filled."""

from collections.abc import Mapping, Sequence

from ..backends.backend import Backend
from ..memory.bank import Bank, Capacity
from ..memory.builder import BankBuilder
from ..model.state import Source
from ..signals.patches import Patches
from ..signals.signal import Signal
from ..video.clips import Span
from ..video.source import Video


def new_builders(signals: Sequence[Signal], capacity: Capacity, backend: Backend) -> dict[str, BankBuilder]:
    return {signal.name: BankBuilder(signal.capacity(capacity), backend) for signal in signals}


class Intake:
    """Takes the patches of a timeline's clips, and notes how much of each video they came from."""

    def __init__(self, builders: dict[str, BankBuilder], first_id: int) -> None:
        """A segment's source has the id `first_id` plus its number."""
        self._builders = builders
        self._first_id = first_id
        self._tallies: dict[int, _Tally] = {}

    def add(self, span: Span, patches: Mapping[str, Patches]) -> None:
        source = self._first_id + span.key.segment.number
        for name, rows in patches.items():
            self._builders[name].add(Bank.of(rows.vectors, rows.boxes, source, span.key.time_s))
        for place, stamp in enumerate(span.stamps):
            tally = self._tallies.setdefault(stamp.segment.number, _Tally(stamp.time_s))
            tally.add(stamp.time_s, span.end_of(place).time_s)

    def source(self, number: int, video: Video) -> Source | None:
        """None if no frame of that segment came."""
        if not (tally := self._tallies.get(number)):
            return None
        path = str(video.path.resolve()) if video.path else None
        times = tally.start_s, tally.end_s, tally.frames, tally.frames / tally.seconds
        return Source(self._first_id + number, "fit", video.name, path, video.fingerprint(), *times)


class _Tally:
    def __init__(self, start_s: float) -> None:
        self.start_s = self.end_s = start_s
        self.frames = 0
        self.seconds = 0.0

    def add(self, start_s: float, end_s: float) -> None:
        self.end_s = end_s
        self.frames += 1
        self.seconds += end_s - start_s
