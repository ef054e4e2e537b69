"""Something unusual: when, where and why. Files and cameras give the same type."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..model.evidence import Evidence
from ..signals.signal import Contrast

Box = tuple[int, int, int, int]  # x1, y1, x2, y2 in pixels of the upright frame

# In tables: before the box and after it. New columns go at the end, where they move no other.
EVENT_FIELDS = (
    "video",
    "start_s",
    "end_s",
    "first_frame",
    "last_frame",
    "peak_score",
    "peak_s",
    "peak_frame",
    "cause",
)
BOX_FIELDS = ("x1", "y1", "x2", "y2")
LATER_FIELDS = ("id", "start", "end", "end_video", "peak_video", "settled")


@dataclass(frozen=True)
class Heat:
    """One signal's level for each region of a frame."""

    boxes: np.ndarray  # in fractions of the frame
    levels: np.ndarray


@dataclass(frozen=True)
class Nearest:
    """The most similar thing in the normal footage."""

    source: int
    video: str
    time_s: float
    box: tuple[float, float, float, float]  # in fractions of the frame


class Times(NamedTuple):
    """On the timeline, which counts on from one video into the next."""

    start_s: float
    peak_s: float
    end_s: float


@dataclass(frozen=True)
class Event:
    id: str
    video: str  # in which it starts
    start_s: float
    first_frame: int
    start: str | None  # the wall clock in ISO 8601, if the footage has one
    end_video: str | None  # this and the next three: where it ends; None for the same video
    end_s: float
    last_frame: int
    end: str | None
    settled: bool  # it ended because the thing stayed, and not because it went
    peak_video: str | None  # this and the next two: the frame that the box belongs to; None for the first video
    peak_s: float
    peak_frame: int
    peak_score: float
    box: Box
    cause: str
    nearest: Nearest | None
    contrast: Contrast | None = field(compare=False)  # with the nearest
    # Each signal's share in the peak. The cause has the largest, unless it is a fault or the light.
    reasons: dict[str, float] = field(compare=False)
    times: Times = field(compare=False)
    heat: dict[str, Heat] = field(compare=False)
    # Where to look as it unfolds: rows of a start and an end on the timeline, and a box in fractions of the frame.
    track: np.ndarray = field(compare=False)
    evidence: Evidence | None = field(compare=False)  # for a lesson; None until it has ended

    def __repr__(self) -> str:
        when = self.start or f"{self.start_s:.1f} s"
        return f"<Event {self.id}: {self.cause} {self.peak_score:.2f}, from {when} in {self.video}>"

    def record(self, *names: str, digits: int) -> dict[str, Any]:
        """Those fields, as files and messages have them."""
        values = {name: list(self.box) if name == "box" else getattr(self, name) for name in names}
        return {name: round(value, digits) if isinstance(value, float) else value for name, value in values.items()}


@dataclass(frozen=True)
class EventStart:
    """An event has started. Its `Event` follows under the same id when it has ended."""

    event: Event  # as far as it is known

    def __getattr__(self, name: str) -> Any:
        if name not in Event.__dataclass_fields__:
            raise AttributeError(name)
        return getattr(self.event, name)


@dataclass(frozen=True)
class FaultStart:
    """An event that has started is a fault of the camera."""

    event: Event


class Ongoing(NamedTuple):
    """How far an open event has come. Its times are the timeline's."""

    id: str
    lasts_s: float
    peak_s: float
    box: np.ndarray | None  # of its oddest patch when it last showed, in fractions of the frame
    extent: np.ndarray | None = None  # around all of it that was odd then
