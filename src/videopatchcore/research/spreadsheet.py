"""A user's own labels.csv."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError
from ..video.source import Video
from .labels import Labels
from .matching import Matcher
from .table import VIDEO, Table, frame_number, plain_number

START, END = "first|start|from|begin", "last|end|to|stop"
UNITS = {"frames": "frames?", "seconds": "(time)?(s|secs?|seconds?)", "clock": "(time)?"}
LAYOUTS = {
    unit: (VIDEO, *(f"({end})({suffix})|({suffix})({end})" for end in (START, END)))
    for unit, suffix in UNITS.items()
}
HEADER = "video,first_frame,last_frame or video,start_s,end_s"


def read_spreadsheet(path: Path, videos: Sequence[Video]) -> dict[str, Labels]:
    """Videos without a row are normal throughout."""
    table, matcher = Table(path, LAYOUTS, HEADER), Matcher(videos)
    ranges: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for where, (name, start, end) in table.rows():
        video = matcher.find(name, where)
        if start or end:
            first, last = (_value(cell, table, where) for cell in (start, end))
            if last < first:
                raise InputError(f"The range on {where} ends ({end}) before it starts ({start}).")
            ranges[video.name].append((first, last))
    return {
        video.name: Labels(str(path), frames=[(int(a), int(b)) for a, b in ranges[video.name]])
        if table.layout == "frames"
        else Labels(str(path), seconds=ranges[video.name])
        for video in videos
    }


def _value(cell: str, table: Table, where: str) -> float:
    if table.layout == "frames":
        return frame_number(cell, where)
    text = plain_number(cell)
    if clock := re.fullmatch(r"(?:(\d+):)?(\d+):([0-5]?\d(?:[.,]\d+)?)\s*([AP]M)?", text.upper()):
        hours, minutes, seconds, half = clock.groups()
        # A spreadsheet shows 0:01:15 as 12:01:15 AM.
        hour = int(hours or 0) % 12 + 12 * (half == "PM") if half else int(hours or 0)
        return 3600 * hour + 60 * int(minutes) + float(seconds.replace(",", "."))
    number = re.fullmatch(r"(\d+(?:[.,]\d*)?|[.,]\d+)\s*(s|sec)?", text)
    if not number:
        raise InputError(f"{cell!r} on {where} is not a time: write seconds, M:SS or H:MM:SS.")
    value = table.number(number[1], where)
    if table.layout == "clock" and value and not number[2]:
        raise InputError(f"{cell!r} on {where} could be frames or seconds: name the columns {HEADER}.")
    return value
