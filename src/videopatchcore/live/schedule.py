"""The hours of the week in which a camera's events are alerts."""

import re
from dataclasses import dataclass
from datetime import datetime

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
DAY = 24 * 60


@dataclass(frozen=True)
class Period:
    days: frozenset[int]  # on which it begins
    start: int  # in minutes after midnight
    minutes: int

    @classmethod
    def of(cls, text: str) -> Period:
        """From days, hours or both, as in "Mon-Fri 18:00-07:00". It raises a `ValueError`."""
        plain = re.sub(r"\s*(?:[-\N{EN DASH}]|\bto\b)\s*", "-", text.strip().lower())
        found = re.fullmatch(r"([a-z,\s-]*?)[\s,]*(?:(\d\d?)(?:[:.]([0-5]\d))?-(\d\d?)(?:[:.]([0-5]\d))?)?", plain)
        if not found or not plain:
            raise ValueError(f"{text!r} is not like 'Mon-Fri 18:00-07:00', 'Sat,Sun' or '22:00-06:00'")
        start, end = (60 * int(found[place] or 0) + int(found[place + 1] or 0) for place in (2, 4))
        if start >= DAY or end > DAY:
            raise ValueError(f"{text!r} has a time that no day has")
        days = [day for part in re.findall(r"[a-z-]+", found[1]) for day in _days(part)]
        return cls(frozenset(days or range(7)), start, (end - start) % DAY or DAY)

    def holds(self, when: datetime) -> bool:
        minute = when.weekday() * DAY + when.hour * 60 + when.minute
        return any((minute - day * DAY - self.start) % (7 * DAY) < self.minutes for day in self.days)


def _days(part: str) -> list[int]:
    """One day, or a range that may go over the weekend."""
    first, dash, last = part.partition("-")
    start, end = _day(first), _day(last if dash else first)
    return [(start + later) % 7 for later in range((end - start) % 7 + 1)]


def _day(name: str) -> int:
    for number, day in enumerate(DAYS):
        if len(name) >= 2 and day.startswith(name):
            return number
    raise ValueError(f"{name!r} is no day of the week")
