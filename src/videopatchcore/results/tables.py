"""scores.csv, events.csv and events.json."""

import csv
import json
import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from ..engine.event import BOX_FIELDS, EVENT_FIELDS, LATER_FIELDS, Event
from ..engine.scores import Scores
from ..version import __version__
from ..video.segment import timestamp
from .summary import Summary


def open_table(path: Path) -> TextIO:
    return path.open("w", encoding="utf-8", errors="backslashreplace", newline="")


class ScoresTable:
    def __init__(self, file: TextIO, signals: Sequence[str]) -> None:
        self._file = file
        _write_rows(file, [["video", "frame", "time_s", "score", *signals]], [])

    def add(self, scores: Scores) -> None:
        video = _as_text(scores.video)
        levels = np.reshape(list(scores.levels.values()), (len(scores.levels), len(scores.frame))).T.tolist()
        columns = zip(scores.frame.tolist(), scores.time_s.tolist(), scores.score.tolist(), levels, strict=True)
        rows = (
            [video, frame, f"{t:.4f}", f"{score:.6f}", *(f"{x:.4f}" for x in row)]
            for frame, t, score, row in columns
        )
        _write_rows(self._file, rows, [video])


def write_events_csv(path: Path, events: Sequence[Event]) -> None:
    with open_table(path) as file:
        _write_rows(file, [[*EVENT_FIELDS, *BOX_FIELDS, *LATER_FIELDS]], [])
        for event in events:
            record = _record(event)
            paths = {name: _as_text(path) for name, path in record.items() if name.endswith("video") and path}
            record |= paths | {"settled": json.dumps(event.settled)}
            row = [*map(record.get, EVENT_FIELDS), *event.box, *map(record.get, LATER_FIELDS)]
            _write_rows(file, [row], paths.values())


def write_events_json(path: Path, summary: Summary, **about: Any) -> None:
    document = {
        "events": [_record(event) for event in summary.events],
        "failed": [asdict(failure) for failure in summary.failed],
        "unseen": [asdict(gap) for gap in summary.unseen],
        "speed_not_judged": [{"video": v, "seconds": round(s, 3)} for v, s in summary.speed_not_judged.items()],
        **about,
        "scored_at": timestamp(time.time()),
        "version": __version__,
    }
    path.write_text(json.dumps(document, indent=1) + "\n")


def _record(event: Event) -> dict[str, Any]:
    record = event.record(*EVENT_FIELDS, "box", *LATER_FIELDS, digits=4)
    return record | {"nearest": event.nearest and asdict(event.nearest)}


def _as_text(path: str) -> str:
    """Still the path, but no spreadsheet takes it for a formula."""
    return f"./{path}" if re.match(r"\s*[=+\-@]|[\t\r]", path) else path


def _write_rows(file: TextIO, rows: Iterable[Sequence[object]], paths: Iterable[str]) -> None:
    # Some spreadsheets split cells at semicolons or tabs too, and a formula could start after one.
    risky = re.search(r"[;\t\r]", "".join(paths))
    csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL if risky else csv.QUOTE_MINIMAL).writerows(rows)
