"""The user's choices about wall-clock time, and turning a written time into an instant."""

import math
import re
from dataclasses import dataclass
from datetime import datetime, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from ..errors import UsageError
from .names import UnclearTime, offset_zone, pattern_regex

When = str | datetime


@dataclass(frozen=True)
class Clock:
    """Instants are Unix seconds."""

    zone: tzinfo | None = None  # of times that name none; None is this machine's
    source: str | re.Pattern[str] | float = "auto"  # or "metadata", "none", a pattern for names, or a start
    join: bool = False
    since: float = -math.inf
    until: float = math.inf

    @classmethod
    def of(
        cls,
        timezone: str | tzinfo | None = None,
        clock: When | None = None,
        join: bool = False,
        since: When | None = None,
        until: When | None = None,
    ) -> Clock:
        zone = _zone(timezone) if isinstance(timezone, str) else timezone
        first = -math.inf if since is None else _given("since", since, zone)
        last = math.inf if until is None else _given("until", until, zone)
        if first >= last:
            raise UsageError(f"until ({until}) must be later than since ({since}).")
        return cls(zone, _source(clock, zone), join, first, last)

    @property
    def has_window(self) -> bool:
        return math.isfinite(self.since) or math.isfinite(self.until)


def instants(written: datetime, zone: tzinfo | None) -> list[float]:
    """One as a rule, two in the hour that daylight saving repeats, and none in the hour that it skips."""
    if written.tzinfo:
        return [written.timestamp()]
    readings = {written.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1)}
    return sorted(at for at in readings if datetime.fromtimestamp(at, zone).replace(tzinfo=None) == written)


def instant(written: datetime, zone: tzinfo | None) -> float:
    readings, near = instants(written, zone), written.replace(tzinfo=zone).timestamp()
    if not readings:
        raise UnclearTime(f"daylight saving skips {written} in this time zone, so name the right zone", near)
    if len(readings) > 1:
        raise UnclearTime(f"daylight saving repeats {written} in this time zone, so it needs a UTC offset", near)
    return readings[0]


def _source(clock: When | None, zone: tzinfo | None) -> str | re.Pattern[str] | float:
    if clock is None:
        return "auto"
    if isinstance(clock, str) and clock.strip().lower() in ("auto", "metadata", "none"):
        return clock.strip().lower()
    return pattern_regex(clock) if isinstance(clock, str) and "%" in clock else _given("clock", clock, zone)


def _given(option: str, when: When, zone: tzinfo | None) -> float:
    try:
        written = datetime.fromisoformat(when.strip().upper()) if isinstance(when, str) else when
        return instant(written, zone)
    except UnclearTime as error:
        raise UsageError(f"{option} cannot be {when}: {error}.") from None
    except ValueError, OverflowError, AttributeError:
        raise UsageError(f"{option} cannot be {when!r}: write a date and time such as 2027-01-02 01:37.") from None


def _zone(name: str) -> tzinfo:
    name = name.strip()
    if zone := offset_zone(name):
        return zone
    for known in available_timezones():
        if known.lower() == name.lower().replace(" ", "_"):
            return ZoneInfo(known)
    raise UsageError(f"There is no time zone {name!r}: write a name such as Europe/Berlin, UTC, or +01:00.")
