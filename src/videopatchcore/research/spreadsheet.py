"""A user's own labels.csv, as a spreadsheet or a person saves it."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path

from ..errors import InputError
from ..video.source import Video
from .labels import Labels
from .matching import Matcher

VIDEO = r"(video|file|clip)(name|path)?|name|path"
START, END = "first|start|from|begin", "last|end|to|stop"
UNITS = {"frames": "frames?", "seconds": "(time)?(s|secs?|seconds?)", "clock": "(time)?"}
HEADER = "video,first_frame,last_frame or video,start_s,end_s"


def read_spreadsheet(path: Path, videos: Sequence[Video]) -> dict[str, Labels]:
    """Videos without a row are normal throughout."""
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as 'CSV UTF-8'.") from None
    rows, columns, unit, delimiter = _table(text, path)
    matcher = Matcher(videos)
    ranges: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for line, row in rows:
        name, start, end = (row[column].strip() if column < len(row) else "" for column in columns)
        if not "".join(row).strip() or name.startswith("#") or _columns(row):
            continue
        where = f"line {line} of {path}"
        video = matcher.find(name, where)
        if start or end:
            first, last = (_value(cell, unit, delimiter, where) for cell in (start, end))
            if last < first:
                raise InputError(f"The range on {where} ends ({end}) before it starts ({start}).")
            ranges[video.name].append((first, last))
    return {
        video.name: Labels(str(path), frames=[(int(a), int(b)) for a, b in ranges[video.name]])
        if unit == "frames"
        else Labels(str(path), seconds=ranges[video.name])
        for video in videos
    }


def _table(text: str, path: Path) -> tuple[list[tuple[int, list[str]]], list[int], str, str]:
    """The numbered rows below the header. The delimiter is whichever makes a header appear."""
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=delimiter != "\t")
        try:
            rows = [(reader.line_num, row) for row in reader]
        except csv.Error as error:
            raise InputError(f"Line {reader.line_num} of {path} is not CSV: {error}.") from None
        for place, (_, header) in enumerate(rows):
            if found := _columns(header):
                for line, row in rows[place:]:
                    if "".join(row[len(header) :]).strip():
                        raise InputError(f"Line {line} of {path} has more cells than the header.")
                return rows[place + 1 :], *found, delimiter
    raise InputError(f"{path} has no header row such as {HEADER}.")


def _columns(header: list[str]) -> tuple[list[int], str] | None:
    names = [re.sub(r"[^a-z]", "", cell.lower()) for cell in header]
    for unit, suffix in UNITS.items():
        patterns = (VIDEO, *(f"({end})({suffix})|({suffix})({end})" for end in (START, END)))
        found = [[place for place, name in enumerate(names) if re.fullmatch(pattern, name)] for pattern in patterns]
        if all(found):
            return [places[0] for places in found], unit
    return None


def _value(cell: str, unit: str, delimiter: str, where: str) -> float:
    text = cell.lstrip("+'")
    if re.fullmatch(r"\d(\.\d+)?[Ee][+-]\d\d?", text):
        text = f"{Decimal(text).normalize():f}"
    if unit == "frames":
        if re.fullmatch(r"[1-9]\d{0,2}([,.'\s]\d{3})+", text) and not re.fullmatch(r"\d+[,.]000", text):
            text = re.sub(r"\D", "", text)
        if re.fullmatch(r"\d+([.,]0{1,2})?", text):
            return int(re.split("[.,]", text)[0])
        raise InputError(f"{cell!r} on {where} is not a frame number: write a whole number, counted from 0.")
    if clock := re.fullmatch(r"(?:(\d+):)?(\d+):([0-5]?\d(?:[.,]\d+)?)\s*([AP]M)?", text.upper()):
        hours, minutes, seconds, half = clock.groups()
        # A spreadsheet shows 0:01:15 as 12:01:15 AM.
        hour = int(hours or 0) % 12 + 12 * (half == "PM") if half else int(hours or 0)
        return 3600 * hour + 60 * int(minutes) + float(seconds.replace(",", "."))
    number = re.fullmatch(r"(\d+(?:[.,]\d*)?|[.,]\d+)\s*(s|sec)?", text)
    if not number:
        raise InputError(f"{cell!r} on {where} is not a time: write seconds, M:SS or H:MM:SS.")
    value = float(number[1].replace(",", "."))
    if unit == "clock" and value and not number[2]:
        raise InputError(f"{cell!r} on {where} could be frames or seconds: name the columns {HEADER}.")
    if delimiter != ";" and re.fullmatch(r"[1-9]\d{0,2},\d{3}", number[1]):
        raise InputError(f"The comma in {cell!r} on {where} could mark thousands or decimals: write it without.")
    return value
