"""Where a video lies on its camera's timeline, and what could not be seen of it."""

from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import NamedTuple

NOT_RECORDED = "not recorded"


@dataclass(frozen=True)
class Segment:
    """One video's place on a timeline. The video's own times and frame numbers still count from 0."""

    name: str
    fingerprint: str = ""
    number: int = 0
    offset_s: float = 0.0
    offset_frames: int = 0
    start: float | None = None  # the wall clock at its time 0, in Unix seconds
    zone: tzinfo | None = None  # in which that clock is shown; None is this machine's

    def clock(self, time_s: float) -> str | None:
        return None if self.start is None else timestamp(self.start + time_s, self.zone)


class Stamp(NamedTuple):
    """A frame without its picture."""

    segment: Segment
    frame: int
    time_s: float

    @property
    def at_s(self) -> float:
        """On the timeline."""
        return self.segment.offset_s + self.time_s

    @property
    def at_frame(self) -> int:
        return self.segment.offset_frames + self.frame


@dataclass(frozen=True)
class Gap:
    """A stretch of a video that was not seen. A hole between two files counts on from the end of the first."""

    video: str
    start_s: float
    end_s: float
    reason: str
    start: str | None = None  # this and the next: the wall clock, if the footage has one
    end: str | None = None


@dataclass(frozen=True)
class Failure:
    video: str
    reason: str


def timestamp(unix_s: float, zone: tzinfo | None = None) -> str:
    return datetime.fromtimestamp(round(unix_s, 3), UTC).astimezone(zone).isoformat(timespec="milliseconds")
