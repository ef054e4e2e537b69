"""scores.csv, events.csv and events.json."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from ..model.results import Event, Failure, Scores
from ..version import __version__
from ..video.frame import Gap

EVENT_COLUMNS = (
    "start_s",
    "end_s",
    "first_frame",
    "last_frame",
    "peak_score",
    "peak_s",
    "peak_frame",
    "cause",
)


def open_table(path: Path) -> TextIO:
    return path.open("w", encoding="utf-8", errors="backslashreplace", newline="")


def path_cell(path: str) -> str:
    """A CSV cell that is still the path, and that no spreadsheet takes for a formula."""
    if re.match(r"\s*[=+\-@]|[\t\r]", path):
        path = f"./{path}"
    return '"' + path.replace('"', '""') + '"' if re.search(r'[",;\t\r\n]', path) else path


def scores_header(memories: Sequence[str]) -> str:
    return ",".join(["video", "frame", "time_s", "score", *memories]) + "\n"


def scores_rows(scores: Scores) -> str:
    table = np.column_stack([scores.frame, scores.time_s, scores.score, *scores.levels.values()])
    row = path_cell(scores.video).replace("%", "%%") + ",%d,%.4f,%.6f" + ",%.4f" * len(scores.levels) + "\n"
    return "".join(row % tuple(values) for values in table.tolist())


def event_record(event: Event) -> dict[str, Any]:
    values = {name: getattr(event, name) for name in EVENT_COLUMNS}
    return {
        "video": event.video,
        **{name: round(value, 4) if isinstance(value, float) else value for name, value in values.items()},
        "box": list(event.box),
        "nearest": event.nearest and asdict(event.nearest),
    }


def write_events_csv(path: Path, events: Sequence[Event]) -> None:
    with open_table(path) as file:
        print("video", *EVENT_COLUMNS, "x1,y1,x2,y2", sep=",", file=file)
        for record in map(event_record, events):
            print(
                path_cell(record["video"]),
                *map(record.get, EVENT_COLUMNS),
                *record["box"],
                sep=",",
                file=file,
            )


def write_events_json(
    path: Path, events: Sequence[Event], failed: Sequence[Failure], unseen: Sequence[Gap], **about: Any
) -> None:
    document = {
        "events": [event_record(event) for event in events],
        "failed": [asdict(failure) for failure in failed],
        "unseen": [asdict(gap) for gap in unseen],
        **about,
        "version": __version__,
    }
    path.write_text(json.dumps(document, indent=1) + "\n")
