"""When a recording starts, and which camera it is from. Neither is ever guessed."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from ..errors import InputError
from .clock import Clock, instant, instants
from .names import Named, UnclearTime, time_by_pattern, time_in
from .source import Video

log = logging.getLogger("videopatchcore")

# Apple's tag is the start of the recording, with its zone. The common one may be its end, or the time of an export.
SURE_TAG, COMMON_TAG = "com.apple.quicktime.creationdate", "creation_time"
# A clock that was never set says 1904, 1970 or 2000.
FIRST_YEAR = 2001
AGREEMENT_S = 3.0


@dataclass(frozen=True)
class Start:
    at: float  # Unix seconds
    camera: str | None  # the same for the recordings that may be joined


def find_starts(videos: Sequence[Video], clock: Clock) -> tuple[dict[str, Start], dict[str, UnclearTime]]:
    """By video's name: the starts that are known, and the reason where there is a time that is unclear."""
    starts, unclear = {}, {}
    names: dict[str, Named] = {}
    for video in videos:
        if video.path is None or clock.source == "none" or isinstance(clock.source, float):
            continue
        path = Path(os.path.abspath(video.path))  # noqa: PTH100 (a link's own name may hold the time)
        try:
            if named := _named(path, clock):
                starts[video.name] = Start(_instant_of(named, video, clock), named.rest)
                names[video.name] = named
            elif (at := _tagged(video, path, trusted=clock.source == "metadata")) is not None:
                # The numbers in such a name may count the files or the cameras, so they tell nothing.
                starts[video.name] = Start(at, None)
        except UnclearTime as error:
            unclear[video.name] = error
    for name, camera in _cameras(names).items():
        starts[name] = replace(starts[name], camera=camera)
    return starts, unclear


def warn_of_unclear(unclear: dict[str, UnclearTime]) -> None:
    if unclear:
        name, reason = next(iter(unclear.items()))
        others = f" The times of {len(unclear) - 1} more are unclear too." * (len(unclear) > 1)
        log.warning("%s has no clock: %s.%s", name, reason, others)


def _named(path: Path, clock: Clock) -> Named | None:
    if isinstance(clock.source, re.Pattern):
        return time_by_pattern(path, clock.source)
    return time_in(path) if clock.source == "auto" else None


def _instant_of(named: Named, video: Video, clock: Clock) -> float:
    """In the hour that daylight saving repeats, the file's metadata may say which of the two it was."""
    if named.written.year < FIRST_YEAR:
        raise UnclearTime(f"its name says {named.written.year}, as from a clock that was never set")
    readings = instants(named.written, clock.zone)
    if len(readings) == 2 and (tag := _tag(video, SURE_TAG) or _tag(video, COMMON_TAG)):
        for at in readings:
            if abs(tag.timestamp() - at) <= AGREEMENT_S:
                return at
    return instant(named.written, clock.zone)


def _tagged(video: Video, path: Path, *, trusted: bool) -> float | None:
    if sure := _tag(video, SURE_TAG):
        return sure.timestamp()
    if not (common := _tag(video, COMMON_TAG)):
        if trusted:
            raise UnclearTime("its metadata has no time")
        return None
    # A file that was finished one duration after the tag's time was written as it happened.
    duration_s = video.header().duration_s or 0
    late_s = path.stat().st_mtime - common.timestamp() - duration_s
    if trusted or abs(late_s) <= min(AGREEMENT_S, duration_s / 4):
        return common.timestamp()
    raise UnclearTime(
        f"its metadata says {common}, which may be when it was copied; to trust it, use --clock metadata"
    )


def _tag(video: Video, name: str) -> datetime | None:
    with suppress(InputError, KeyError, ValueError):
        written = datetime.fromisoformat(video.header().tags[name])
        if written.tzinfo and written.year >= FIRST_YEAR:
            return written
    return None


def _cameras(names: dict[str, Named]) -> dict[str, str]:
    """Each path without its time, and without the folders that stand for its date and hour."""
    hours_in: dict[str, set[str]] = defaultdict(set)
    for named in names.values():
        hours_in[named.rest.rpartition("/")[0]].add(f"{named.written:%H}")

    cameras = {}
    for name, named in names.items():
        folder, _, file = named.rest.rpartition("/")
        # A folder such as 01 may be a camera's number, unless all that is in it was recorded in that hour.
        time = f"{named.written:%Y%m%d%H}" if len(hours_in[folder]) == 1 else f"{named.written:%Y%m%d}"
        parts, so_far = [], ""
        for part in folder.split("/"):
            digits = re.sub(r"[-_. ]", "", part)
            # It starts the date, as 2027 and 2027-01-02 do, or goes on with it.
            if len(digits) >= 4 and time.startswith(digits):
                so_far = digits
            elif so_far and len(digits) == 2 and time.startswith(so_far + digits):
                so_far += digits
            else:
                parts.append(part)
        cameras[name] = "/".join([*parts, file])
    return cameras
