"""A folder's events, with their files and verdicts. `score` and `watch` fill it, and the page reviews it."""

import json
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from ..errors import InputError
from .database import STORE, Database

Origin = Literal["score", "watch"]
# `interrupted` if the watch was killed in it, and `earlier` if it was judged and the latest run did not find it.
Phase = Literal["open", "ended", "interrupted", "earlier"]
Verdict = Literal["normal", "incident", "dismissed"]

MOST_LISTED = 100_000


@dataclass(frozen=True)
class Stored:
    id: str  # where one run has it twice, as copies of a video do, the later ones end in "-2" and so on
    origin: Origin
    camera: str
    model: str | None  # the absolute path
    state: Phase
    summary: dict[str, Any]  # what a list shows and filters by
    details: dict[str, Any]
    files: dict[str, str] = field(default_factory=dict)  # by kind, relative to the folder
    verdict: Verdict | None = None
    taught_by: str | None = None  # if it is normal: the event whose lesson says so

    @property
    def event_id(self) -> str:
        return self.id.partition("-")[0]

    def shown(self) -> dict[str, Any]:
        """All that the page knows of it."""
        own = {name: getattr(self, name) for name in ("id", "camera", "state", "verdict", "taught_by", "files")}
        return self.summary | self.details | own

    @classmethod
    def of(cls, row: sqlite3.Row) -> Stored:
        plain = {name: row[name] for name in ("id", "origin", "state", "verdict", "taught_by")}
        return cls(**plain, **{n: json.loads(row[n]) for n in ("camera", "model", "summary", "details", "files")})


class EventStore:
    def __init__(self, folder: Path) -> None:
        """It is made if the folder has none."""
        self.folder = folder.absolute()
        self.database = Database(folder)
        self._run = self.database.run

    @classmethod
    def existing(cls, folder: Path) -> EventStore:
        if not (folder / STORE).is_file():
            raise InputError(
                f"{folder} holds no events: give the folder that `score` or `watch --recordings` wrote."
            )
        return cls(folder)

    def close(self) -> None:
        self.database.close()

    def get(self, id: str) -> Stored | None:
        return next(iter(self._where("id = ?", id)), None)

    def file(self, event: Stored, kind: str) -> Path | None:
        """None unless it is there, inside the folder. The store may have come from anywhere."""
        if kind not in event.files:
            return None
        path = (self.folder / event.files[kind]).resolve()
        return path if path.is_relative_to(self.folder.resolve()) and path.is_file() else None

    def revision(self) -> int:
        return self._run("SELECT number FROM revision")[0][0]

    def listed(self, since: int) -> str:
        """As JSON: the revision, the number of events, and the summaries of those that changed after `since`.

        SQLite writes it without Python's lock, which the cameras need.
        """
        (row,) = self._run(
            """SELECT json_object(
                'revision', (SELECT number FROM revision), 'count', min(?2, (SELECT count(*) FROM events)),
                'events', json_group_array(json_insert(
                    summary, '$.id', id, '$.camera', json(camera), '$.state', state, '$.verdict', verdict,
                    '$.place', place, '$.files', json_object('thumb', json_extract(files, '$.thumb')))))
            FROM (SELECT rowid AS place, id, camera, state, verdict, files, summary FROM events
                WHERE revision > ?1 ORDER BY revision DESC LIMIT ?2)""",
            since,
            MOST_LISTED,
        )
        return row[0]

    def all(self) -> list[Stored]:
        return self._where("true ORDER BY rowid")

    def judged(self, origin: Origin) -> list[Stored]:
        """Those with a verdict of their own, and not from another's lesson."""
        return self._where("origin = ? AND verdict NOTNULL AND (taught_by ISNULL OR taught_by = id)", origin)

    def others_like(self, event: Stored, most: int) -> list[Stored]:
        """Of the same model, and not normal yet. Incidents come first, and then the latest."""
        return self._where(
            "model = ? AND id != ? AND verdict IS NOT 'normal' "
            "ORDER BY verdict IS NOT 'incident', rowid DESC LIMIT ?",
            *(json.dumps(event.model), event.id, most),
        )

    def models(self) -> list[str]:
        return [path for (text,) in self._run("SELECT DISTINCT model FROM events") if (path := json.loads(text))]

    def put(self, event: Stored) -> None:
        """An event that is there already keeps its verdict."""
        texts = [json.dumps(getattr(event, name)) for name in ("camera", "model", "files", "summary", "details")]
        size = sum(map(len, texts)) + sum(p.stat().st_size for k in event.files if (p := self.file(event, k)))
        with self._revised() as revision:
            self._run(
                """INSERT INTO events
                    (id, origin, state, verdict, taught_by, revision, bytes, camera, model, files, summary, details)
                VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12) ON CONFLICT (id) DO UPDATE SET
                    origin = ?2, state = ?3, revision = ?6, bytes = ?7, camera = ?8, model = ?9, files = ?10,
                    summary = ?11, details = ?12""",
                *(event.id, event.origin, event.state, event.verdict, event.taught_by, revision, size, *texts),
            )

    def clear(self, origin: Origin) -> None:
        with self._revised():
            self._run("DELETE FROM events WHERE origin = ?", origin)

    def judge(self, ids: Collection[str], verdict: Verdict | None, taught_by: str | None = None) -> None:
        self._update(
            "verdict = ?2, taught_by = ?3",
            "id IN (SELECT value FROM json_each(?4))",
            verdict,
            taught_by,
            json.dumps(list(ids)),
        )

    def follow_lessons(self, model: str, taught: Collection[str]) -> None:
        """An event is normal for as long as the model has its lesson, wherever that was given or taken back."""
        values, among = (json.dumps(model), json.dumps(list(taught))), "IN (SELECT value FROM json_each(?3))"
        forgotten = f"model = ?2 AND verdict = 'normal' AND substr(taught_by, 1, 12) NOT {among}"
        self._update("verdict = NULL, taught_by = NULL", forgotten, *values)
        self._update("verdict = 'normal', taught_by = id", f"model = ?2 AND verdict ISNULL AND id {among}", *values)

    def interrupt_open(self, cameras: Collection[str]) -> None:
        for event in self._where("state = 'open'"):
            if event.camera in cameras:
                self._update("state = 'interrupted'", "id = ?2", event.id)

    def recorded_bytes(self) -> int:
        return int(self._run("SELECT total(bytes) FROM events WHERE origin = 'watch'")[0][0])

    def remove_oldest(self, spared: str) -> int:
        """One of `watch`'s events with its files, an incident only if no other is left. It returns the bytes."""
        # The plus makes SQLite go by age and stop at the first, where it would sort all that an index gives.
        oldest = (
            "SELECT * FROM events WHERE +origin = 'watch' AND state != 'open' AND id != ? {} ORDER BY rowid LIMIT 1"
        )
        with self._revised():
            rows = self._run(oldest.format("AND verdict IS NOT 'incident'"), spared)
            rows = rows or self._run(oldest.format(""), spared)
            if not rows:
                return 0
            # The files go first, which makes room on a full disk.
            event = Stored.of(rows[0])
            for kind in event.files:
                if path := self.file(event, kind):
                    path.unlink(missing_ok=True)
            self._run("DELETE FROM events WHERE id = ?", event.id)
        return rows[0]["bytes"]

    def file_names(self) -> set[str]:
        return {name for (name,) in self._run("SELECT value FROM events, json_each(files)")}

    def note(self, name: str) -> Any:
        rows = self._run("SELECT value FROM notes WHERE name = ?", json.dumps(name))
        return json.loads(rows[0][0]) if rows else None

    def set_note(self, name: str, value: Any) -> None:
        self._run("REPLACE INTO notes VALUES (?, ?)", json.dumps(name), json.dumps(value))

    def _where(self, condition: str, *values: Any) -> list[Stored]:
        return [Stored.of(row) for row in self._run(f"SELECT * FROM events WHERE {condition}", *values)]

    def _update(self, changes: str, condition: str, *values: Any) -> None:
        """Their parameters count from ?2."""
        with self._revised() as revision:
            self._run(f"UPDATE events SET revision = ?1, {changes} WHERE {condition}", revision, *values)

    @contextmanager
    def _revised(self) -> Iterator[int]:
        """A transaction with a number, by which an open page asks for what has changed."""
        with self.database.transaction():
            self._run("UPDATE revision SET number = number + 1")
            yield self.revision()
