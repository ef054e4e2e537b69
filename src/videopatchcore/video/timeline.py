"""One camera's consecutive videos, read as one."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from ..errors import InputError, needing_memory
from .file import SEEK_BEYOND_S, VideoFile
from .frame import Frame
from .segment import NOT_RECORDED, Failure, Gap, Segment
from .source import EVERYTHING, Stretch, Video, stamp_of

log = logging.getLogger("videopatchcore")

Report = Callable[[Gap | Failure], None]

# Work is shared out in batches of consecutive videos that are at least this long.
BATCH_S = 300.0
LISTED_GAPS = 10


@dataclass(frozen=True)
class Entry:
    """A video on a timeline."""

    video: Video
    segment: Segment
    duration_s: float  # as its header has it, or 0 if that does not say
    fps: float
    wanted: Stretch = (0.0, math.inf)  # in its own seconds
    seamless: bool = False  # its first frame follows on from the last of the video before
    hole_after: Stretch | None = None

    @classmethod
    def of(cls, video: Video) -> Entry:
        """At the start of a timeline, and without a clock."""
        header = video.header()
        return cls(video, Segment(video.name, video.fingerprint()), header.duration_s or 0, header.fps)

    def stamp(self) -> object:
        """Changes whenever its frames or their places might have."""
        return stamp_of(self.video), self.segment, self.wanted, self.seamless, self.hole_after

    @property
    def end_s(self) -> float:
        return self.segment.offset_s + self.duration_s

    @property
    def wanted_s(self) -> float:
        return max(0.0, min(self.wanted[1], self.duration_s) - self.wanted[0])


@dataclass(frozen=True)
class Timeline:
    """Offsets come from the videos' headers, so a part of a timeline can be read without what lies before it."""

    entries: list[Entry]

    @classmethod
    def of(cls, video: Video) -> Timeline:
        return cls([Entry.of(video)])

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, numbers: range) -> Timeline:
        return Timeline(self.entries[numbers.start : numbers.stop])

    @property
    def wanted_s(self) -> float:
        return sum(entry.wanted_s for entry in self.entries)

    def batches(self, numbers: range, least_s: float = 0.0) -> Iterator[range]:
        first, seconds = numbers.start, 0.0
        for number in numbers:
            seconds += self.entries[number].wanted_s
            if seconds >= max(least_s, BATCH_S) or number == numbers[-1]:
                yield range(first, number + 1)
                first, seconds = number + 1, 0.0

    def around(self, numbers: range, reach_s: float) -> range:
        """`numbers`, and the entries within `reach_s` of them."""
        entries, first, stop = self.entries, numbers.start, numbers.stop
        while first > 0 and entries[first - 1].end_s > entries[numbers.start].segment.offset_s - reach_s:
            first -= 1
        while stop < len(entries) and entries[stop].segment.offset_s < entries[numbers[-1]].end_s + reach_s:
            stop += 1
        return range(first, stop)

    def frames(self, report: Report, stretches: Sequence[Stretch] = EVERYTHING) -> Iterator[Frame]:
        """The frames inside `stretches` of the timeline. If a video fails, the next one follows."""
        last: Frame | None = None
        for entry in self.entries:
            try:
                for frame in _read(entry, _own_stretches(entry, stretches, entry is self.entries[-1]), report):
                    last = _placed(frame, entry, last)
                    yield last
            except InputError as error:
                report(Failure(entry.video.name, str(error)))
            if entry.hole_after:
                report(_dated(Gap(entry.video.name, *entry.hole_after, NOT_RECORDED), entry.segment))


def _read(entry: Entry, stretches: list[Stretch], report: Report) -> Iterator[Frame]:
    if stretches:
        with needing_memory(entry.video.name):
            frames = entry.video.frames(stretches, lambda gap: report(_dated(gap, entry.segment)))
            if entry.wanted[0] > SEEK_BEYOND_S and isinstance(entry.video, VideoFile):
                frames = entry.video.renumbered(frames)
            yield from frames


def _own_stretches(entry: Entry, stretches: Sequence[Stretch], is_last: bool) -> list[Stretch]:
    if entry.wanted[0] >= entry.duration_s > 0:
        return []  # only the hole after it is wanted
    own = []
    for start_s, end_s in stretches:
        # The last video may go on for longer than its header says.
        if start_s < entry.end_s or is_last:
            offset_s = entry.segment.offset_s
            own.append((max(start_s - offset_s, entry.wanted[0]), min(end_s - offset_s, entry.wanted[1])))
    return [(start_s, end_s) for start_s, end_s in own if start_s < end_s]


def _placed(frame: Frame, entry: Entry, last: Frame | None) -> Frame:
    frame = Frame(
        frame.image, entry.segment, frame.index, frame.time_s, frame.duration_s, frame.resumed, frame.display
    )
    if last is None or last.segment.number == entry.segment.number:
        return frame
    # A video can be longer or shorter than its header says, and motion across that would be misjudged.
    follows = entry.seamless and 0.5 < (frame.at_s - last.at_s) / last.duration_s < 2.5
    return frame if follows else frame.after_gap()


def _dated(gap: Gap, segment: Segment) -> Gap:
    return replace(gap, start=segment.clock(gap.start_s), end=segment.clock(gap.end_s))


def warn_of_gaps(gaps: Sequence[Gap]) -> None:
    for gap in gaps[:LISTED_GAPS]:
        log.warning("%s: %.1f s to %.1f s was not seen (%s).", gap.video, gap.start_s, gap.end_s, gap.reason)
    if len(gaps) > LISTED_GAPS:
        log.warning("%d more stretches were not seen.", len(gaps) - LISTED_GAPS)


def warn_or_raise(problem: Gap | Failure) -> None:
    if isinstance(problem, Failure):
        raise InputError(problem.reason)
    warn_of_gaps([problem])


def overlook(problem: Gap | Failure) -> None:
    """For footage that is read a second time: its problems have been reported."""
