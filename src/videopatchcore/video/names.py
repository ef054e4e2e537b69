"""The times that recorders write into the names of files and folders."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from ..errors import UsageError


class UnclearTime(Exception):
    """There is a time, but it could be misread. The message says why."""


@dataclass(frozen=True)
class Named:
    written: datetime  # without a zone, unless the name has one
    rest: str  # the path without that time, which tells cameras apart


_YEAR = r"(?P<Y>(?:19|20)\d\d)"
_DATE = rf"(?<!\d){_YEAR}(?P<dash>[-_./]?)(?P<m>\d\d)(?P=dash)(?P<d>\d\d)"
_YEAR_LAST = rf"(?<!\d)(?P<d>\d\d)(?P<dash>[-_.]?)(?P<m>\d\d)(?P=dash){_YEAR}"
_BETWEEN = r"(?P<between> at |[-_. T]{0,3})"
_TIME = (
    r"(?P<H>\d\d|\d(?=\D))(?:[-_.:h](?=\d\d\D)|(?=\d{4}))(?P<M>\d\d)[-_.:m]?(?P<S>\d\d)(?:[.,]?(?P<f>\d{3}))?(?!\d)s?"
    r"(?:[-_ ]?(?P<p>[AP]M)(?![a-z]))?"
    r"(?:[-_ ]?(?=Z|UTC|GMT)(?:UTC|GMT)?(?P<utc>Z?)(?![a-z]))?(?P<z>[+-]\d\d:?\d\d(?![\d:]))?"
)
DATE = re.compile(_DATE + r"(?!\d)")
TIME = re.compile(r"(?<!\d)" + _TIME, re.IGNORECASE)
DATE_AND_TIME = re.compile(_DATE + _BETWEEN + _TIME, re.IGNORECASE)
YEAR_LAST_AND_TIME = re.compile(_YEAR_LAST + _BETWEEN + _TIME, re.IGNORECASE)
DATE_AND_MINUTE = re.compile(_DATE + _BETWEEN + r"\d\d[-_.:h]?\d\d(?!\d)")
FRIGATE = re.compile(rf"/{_DATE}/(?P<H>\d\d)(?P<camera>/[^/]+/)(?P<M>\d\d)\.(?P<S>\d\d)\.mp4$")

FIELDS = {
    "Y": r"\d{4}",
    **dict.fromkeys("ymdHMS", r"\d\d"),
    "p": "[AP]M",
    "z": r"Z|[+-]\d\d:?\d\d",
    "s": r"\d{10}",
}
ADVICE = "give --clock a pattern such as '%d-%m-%Y_%H-%M-%S'"


def time_in(path: Path) -> Named | None:
    """`path` is absolute."""
    if found := FRIGATE.search(text := path.as_posix()):
        written = _written(found.groupdict())
        return Named(written.replace(tzinfo=UTC), text[: found.start()] + found["camera"]) if written else None
    named = _year_first(path) or _year_last(path) or _date_in_folders(path)
    if named is None and DATE_AND_MINUTE.search(path.name):
        raise UnclearTime(f"after the date, its name has no time to the second; if that is one, {ADVICE}")
    return named


def time_by_pattern(path: Path, pattern: re.Pattern[str]) -> Named:
    text = path.as_posix()
    for found in reversed(list(pattern.finditer(text))):
        if written := _written(found.groupdict()):
            rest = list(text)
            for field in found.groupdict():
                rest[found.start(field) : found.end(field)] = "*" * len(found[field])
            return Named(written, "".join(rest))
    raise UnclearTime("its path does not match the pattern of --clock")


def pattern_regex(pattern: str) -> re.Pattern[str]:
    """From the fields of `strftime`, with * for anything inside one name."""
    parts, seen = [], set()
    for part in re.split(r"(%.?|\*)", pattern):
        field = part[1:]
        if part.startswith("%") and field not in FIELDS:
            known = ", ".join(f"%{name}" for name in FIELDS)
            raise UsageError(f"The clock's pattern cannot have {part!r}. It knows: {known}.")
        if part.startswith("%"):
            parts.append(f"(?P={field})" if field in seen else f"(?P<{field}>{FIELDS[field]})")
            seen.add(field)
        else:
            parts.append("[^/]*?" if part == "*" else re.escape(part))
    if "s" not in seen and not (seen >= set("mdHM") and seen & set("Yy")):
        raise UsageError(f"The clock's pattern {pattern!r} needs %Y or %y, %m, %d, %H and %M, or else %s.")
    return re.compile(r"(?<!\d)" * pattern.startswith("%") + "".join(parts), re.IGNORECASE)


def _year_first(path: Path) -> Named | None:
    times = [written for found in DATE_AND_TIME.finditer(path.name) if (written := _read(found))]
    if not times:
        return None
    first, last = times[0].replace(tzinfo=None), times[-1].replace(tzinfo=None)
    if len(times) > 2 or not first <= last <= first + timedelta(days=1):
        raise UnclearTime(f"its name has several times, which are not a start and an end; {ADVICE}")
    return _named(times[0], path, DATE_AND_TIME)


def _year_last(path: Path) -> Named | None:
    if not (found := YEAR_LAST_AND_TIME.search(path.name)):
        return None
    readings = {_read(found), _read(found, d=found["m"], m=found["d"])} - {None}
    if len(readings) > 1:
        raise UnclearTime(f"the date in its name could have the day or the month first; {ADVICE}")
    written = readings.pop() if readings else None
    return _named(written, path, YEAR_LAST_AND_TIME) if written else None


def _date_in_folders(path: Path) -> Named | None:
    dates, found = list(DATE.finditer(path.parent.as_posix())), TIME.search(path.name)
    if not dates or not found or DATE.search(path.name):
        return None
    if found[0].isdigit():
        neighbours = (f"{int(found[0]) + step:0{len(found[0])}}" for step in (-1, 1))
        if any(path.with_name(path.name.replace(found[0], number)).exists() for number in neighbours):
            return None  # the files are counted, not timed
    written = _read(found, **dates[-1].groupdict())
    return _named(written, path, TIME) if written else None


def _named(written: datetime, path: Path, times: re.Pattern[str]) -> Named:
    name = times.sub("*", path.name)
    # Six more digits are the time at which the file ends if that is within an hour, and else some id.
    if found := re.search(r"\*[-_](\d\d)([0-5]\d)([0-5]\d)(?!\d)", name):
        hours, minutes, seconds = map(int, found.groups())
        length_s = 3600 * (hours - written.hour) + 60 * (minutes - written.minute) + seconds - written.second
        if hours < 24 and length_s % 86_400 <= 3600:
            name = name.replace(found[0], "*")
    return Named(written, f"{path.parent.as_posix()}/{name}")


def _read(found: re.Match[str], **others: str) -> datetime | None:
    fields = found.groupdict() | others
    in_utc, iso = fields["utc"] is not None, (fields.get("between") or "").upper() == "T"
    if (fields["z"] or "").startswith("-") and not (iso or in_utc):
        fields["z"] = None  # "-0100" is more likely a counter, or the time at which the file ends
    return _written(fields | {"z": fields["z"] or ("Z" if in_utc else None)})


def _written(fields: dict[str, str | None]) -> datetime | None:
    """None if the numbers are no date."""

    def number(name: str) -> int:
        return int(fields.get(name) or 0)

    if fields.get("s"):
        return datetime.fromtimestamp(number("s"), UTC)
    hour = number("H")
    if (half := fields.get("p")) and hour <= 12:
        hour = hour % 12 + 12 * (half.upper() == "PM")
    with suppress(ValueError):
        zone = datetime.strptime(offset.upper(), "%z").tzinfo if (offset := fields.get("z")) else None
        date = number("Y") or 2000 + number("y"), number("m"), number("d")
        return datetime(*date, hour, number("M"), number("S"), 1000 * number("f"), zone)
    return None
