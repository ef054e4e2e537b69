"""The times that recorders write into the names of files and folders."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

from ..errors import UsageError


class UnclearTime(Exception):
    """There is a time, but it could be misread. The message says why."""

    def __init__(self, reason: str, near: float | None = None) -> None:
        super().__init__(reason)
        self.near = near  # in Unix seconds, if it is known to within an hour


@dataclass(frozen=True)
class Named:
    written: datetime  # without a zone, unless the name has one
    rest: str  # the path without that time, which tells cameras apart


_YEAR = r"(?P<Y>20\d\d)"
_DATE = rf"(?<!\d){_YEAR}(?P<dash>[-_./]?)(?P<m>\d\d)(?P=dash)(?P<d>\d\d)"
_YEAR_LAST = rf"(?<!\d)(?P<d>\d\d)(?P<dash>[-_.]?)(?P<m>\d\d)(?P=dash){_YEAR}"
_BETWEEN = r"(?:\sat\s|(?P<iso>T)|[-_.\s]{0,3})"
_CLOCK = r"(?P<H>\d\d|\d(?=\D))(?:[-_.:h](?=\d\d\D)|(?=\d{4}))(?P<M>\d\d)[-_.:m]?(?P<S>\d\d)"
# After a dash, digits are more likely a counter, unless a zone follows.
_FRACTION = r"(?:(?:[.,]|[-_](?=\d+Z)|(?=\d{3}\D))(?P<f>\d{3,9}))?(?!\d)s?"
_HALF = r"(?:[-_\s]?(?P<p>[AP])\.?M(?![a-z]))?"
_OFFSET = r"(?:\d\d:?(?:00|30|45)|\d\d?)(?!\d)"
_ZONE = (
    rf"(?:[-_\s]?(?P<z>(?:UTC|GMT)(?:[+-]{_OFFSET})?(?![a-z])|Z(?![a-z])|\+{_OFFSET}"
    # A minus sign is a mere separator in "013700-0100".
    r"|(?(iso)|(?:(?<=\s)|(?=-\d\d:)))-\d\d:?(?:00|30|45)(?!\d)))?"
)
_TIME = _CLOCK + _FRACTION + _HALF + _ZONE

YEAR_FIRST = re.compile(_DATE + _BETWEEN + _TIME, re.IGNORECASE)
YEAR_LAST = re.compile(_YEAR_LAST + _BETWEEN + _TIME, re.IGNORECASE)
TIME_ALONE = re.compile(r"(?<!\d)(?P<iso>T)?" + _TIME, re.IGNORECASE)
DATE_FOLDERS = re.compile(rf"/{_DATE}(?=/)")
DATE_AND_MINUTE = re.compile(_DATE + _BETWEEN + r"\d\d[-_.:h]?\d\d(?!\d)")
FRIGATE = re.compile(rf"/{_DATE}/(?P<H>\d\d)(?P<camera>/[^/]+/)(?P<M>\d\d)\.(?P<S>\d\d)\.mp4$")
# Abbreviations are not unique, and are not read.
UNREAD_ZONE = re.compile(r"[-_\s]?(\+\d|([ECMP][SD]T|[CE]ES?T|[BIJKH]ST|MSK|(A[ECWK]|NZ)[SD]T)(?![A-Za-z]))")

FIELDS = {
    "Y": r"\d{4}",
    **dict.fromkeys("ymdHMS", r"\d\d"),
    "p": "[AP]M",
    "z": r"Z|[+-]\d\d:?\d\d",
    "s": r"\d{10}",
    "x": r"[^/]+?",
}
ADVICE = "give --clock a pattern such as '%d-%m-%Y_%H-%M-%S'"


def time_in(path: Path) -> Named | None:
    """`path` is absolute."""
    if found := FRIGATE.search(text := path.as_posix()):
        written = _written(found.groupdict() | {"z": "Z"})
        return Named(written, text[: found.start()] + found["camera"]) if written else None
    for pattern, read in ((YEAR_FIRST, _year_first), (YEAR_LAST, _year_last), (TIME_ALONE, _date_in_folders)):
        if (matches := list(pattern.finditer(path.name))) and (written := read(matches, path)):
            if UNREAD_ZONE.match(path.name, matches[0].end()):
                raise UnclearTime(f"the time zone in its name cannot be read; use --timezone, and {ADVICE}")
            return Named(written, f"{path.parent.as_posix()}/{pattern.sub('*', path.name)}")
    if DATE_AND_MINUTE.search(path.name):
        raise UnclearTime(f"after the date, its name has no time to the second; if that is one, {ADVICE}")
    return None


def time_by_pattern(path: Path, pattern: re.Pattern[str]) -> Named:
    text = path.as_posix()
    for found in reversed(list(pattern.finditer(text))):
        # Groups are named for their field and their place. Where a field comes twice, the first counts.
        fields = {group[0]: value for group, value in reversed(found.groupdict().items())}
        if written := _written(fields):
            for group in reversed(found.groupdict()):
                text = f"{text[: found.start(group)]}*{text[found.end(group) :]}"
            return Named(written, text)
    raise UnclearTime("its path does not match the pattern of --clock")


def pattern_regex(pattern: str) -> re.Pattern[str]:
    """From the fields of `strftime`. Both * and %x stand for anything, but %x does not tell cameras apart."""
    parts, seen = [], set()
    for place, part in enumerate(re.split(r"(%.?|\*)", pattern)):
        if not part.startswith("%"):
            parts.append("[^/]*?" if part == "*" else re.escape(part))
        elif (field := part[1:]) in FIELDS:
            parts.append(f"(?P<{field}{place}>{FIELDS[field]})")
            seen.add(field)
        else:
            known = ", ".join(f"%{name}" for name in FIELDS)
            raise UsageError(f"The clock's pattern cannot have {part!r}. It knows: {known}.")
    if "s" not in seen and not (seen >= set("mdHM") and seen & set("Yy")):
        raise UsageError(f"The clock's pattern {pattern!r} needs %Y or %y, %m, %d, %H and %M, or else %s.")
    start, end = r"(?<!\d)" * pattern.startswith("%"), "(?=/|$)" * pattern.endswith("%x")
    return re.compile(start + "".join(parts) + end, re.IGNORECASE)


def offset_zone(text: str) -> timezone | None:
    """From "Z", "UTC", "GMT+1", "-0500" and the like."""
    found = re.fullmatch(r"Z|UTC|GMT|(?:UTC|GMT)?([+-])(0?\d|1[0-4])(?::?([0-5]\d))?", text.upper())
    if not found:
        return None
    offset = timedelta(hours=int(found[2] or 0), minutes=int(found[3] or 0))
    return timezone(-offset if found[1] == "-" else offset)


def _year_first(matches: list[re.Match[str]], path: Path) -> datetime | None:
    times = [written for found in matches if (written := _written(found.groupdict()))]
    if not times:
        return None
    first, last = times[0].replace(tzinfo=None), times[-1].replace(tzinfo=None)
    if len(times) > 2 or not first <= last <= first + timedelta(days=1):
        raise UnclearTime(f"its name has several times, which are not a start and an end; {ADVICE}")
    return times[0]


def _year_last(matches: list[re.Match[str]], path: Path) -> datetime | None:
    fields = matches[0].groupdict()
    readings = {_written(fields), _written(fields | {"d": fields["m"], "m": fields["d"]})} - {None}
    if len(readings) > 1:
        raise UnclearTime(f"the date in its name could have the day or the month first; {ADVICE}")
    return readings.pop() if readings else None


def _date_in_folders(matches: list[re.Match[str]], path: Path) -> datetime | None:
    dates, found = list(DATE_FOLDERS.finditer(path.as_posix())), matches[0]
    if (
        not dates
        or re.search(_DATE, path.name)
        or not (written := _written(found.groupdict() | dates[-1].groupdict()))
    ):
        return None
    if (digits := found[0]).isdigit():
        neighbours = (path.name.replace(digits, f"{int(digits) + step:06}") for step in (-1, 1))
        if found.start() > 0 or any(path.with_name(name).exists() for name in neighbours):
            raise UnclearTime(f"the number in its name may be a time or a counter; if it is a time, {ADVICE}")
    return written


def _written(fields: dict[str, str | None]) -> datetime | None:
    """None if the numbers are no date."""

    def number(name: str) -> int:
        return int(fields.get(name) or 0)

    if fields.get("s"):
        return datetime.fromtimestamp(number("s"), UTC)
    hour, zone = number("H"), None
    if (half := fields.get("p")) and hour <= 12:
        hour = hour % 12 + 12 * (half[0].upper() == "P")
    if (offset := fields.get("z")) and not (zone := offset_zone(offset)):
        raise UnclearTime(f"{offset} in its name is no time zone; {ADVICE}")
    with suppress(ValueError):
        date = number("Y") or 2000 + number("y"), number("m"), number("d")
        return datetime(*date, hour, number("M"), number("S"), int(f"{fields.get('f') or ''}000000"[:6]), zone)
    return None
