"""Times and commands as people read them."""

from collections.abc import Mapping
from datetime import datetime
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..engine.event import Event

NOT_JUDGED = "Speed and direction were not judged: there are too few frames a second."


def position(seconds: float) -> str:
    """In a video."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return (f"{hours}:{minutes:02}" if hours else str(minutes)) + f":{tenths / 10:04.1f}"


def stretch(start_s: float, end_s: float, start: str | None = None, end: str | None = None) -> str:
    """By the wall clock, if `start` and `end` give it."""
    if start is None or end is None:
        return f"{position(start_s)} to {position(end_s)}"
    first, last = (f"{datetime.fromisoformat(when):%Y-%m-%d %H:%M:%S}" for when in (start, end))
    return f"{first} to {last.removeprefix(first[:11])}"


def when(event: Event) -> str:
    end_s = event.start_s + event.times.end_s - event.times.start_s
    return stretch(event.start_s, end_s, event.start, event.end)


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def not_judged(seconds_by_video: Mapping[str, float]) -> str:
    first, *others = seconds_by_video
    more = f" and {len(others):,} other video{'s' * (len(others) != 1)}" if others else ""
    return f"{NOT_JUDGED} That goes for {duration(sum(seconds_by_video.values()))} of {first}{more}."
