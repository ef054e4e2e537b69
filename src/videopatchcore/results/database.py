"""The event store's file: SQLite in WAL mode, with a versioned format."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import InputError, VpcError
from ..storage import in_the_way

STORE = "events.db"
FORMAT = 1
APPLICATION = int.from_bytes(b"VPCE")
PATIENCE_S = 20.0  # with another process that is writing

# Users' names are stored as JSON, because file names need not be valid Unicode.
TABLES = (
    """CREATE TABLE events (
        id TEXT PRIMARY KEY, origin TEXT NOT NULL, camera TEXT NOT NULL, model TEXT NOT NULL, state TEXT NOT NULL,
        verdict TEXT, taught_by TEXT, revision INTEGER NOT NULL, bytes INTEGER NOT NULL,
        files TEXT NOT NULL, summary TEXT NOT NULL, details TEXT NOT NULL)""",
    "CREATE INDEX events_by_revision ON events (revision)",
    "CREATE INDEX events_by_model ON events (model)",
    "CREATE INDEX events_by_origin ON events (origin, bytes)",
    """CREATE TABLE alerts (
        number INTEGER PRIMARY KEY AUTOINCREMENT, destination TEXT NOT NULL, posted REAL NOT NULL,
        message TEXT NOT NULL)""",
    "CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "CREATE TABLE revision AS SELECT 0 AS number",
)


class Database:
    """Any thread may use it, and several processes may have the file open."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / STORE
        self._lock = threading.RLock()
        with self._failing():
            self._connection = sqlite3.connect(
                self.path, timeout=PATIENCE_S, isolation_level=None, check_same_thread=False
            )
            self._connection.row_factory = sqlite3.Row
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def run(self, statement: str, *values: Any) -> list[sqlite3.Row]:
        with self._lock, self._failing():
            return self._connection.execute(statement, values).fetchall()

    def insert(self, statement: str, *values: Any) -> int | None:
        """It returns the new row's number."""
        with self._lock, self._failing():
            return self._connection.execute(statement, values).lastrowid

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of it or nothing. One inside another is part of that."""
        with self._lock:
            if self._connection.in_transaction:
                yield
                return
            self.run("BEGIN IMMEDIATE")
            try:
                yield
                self.run("COMMIT")
            finally:
                self._connection.rollback()

    def _prepare(self) -> None:
        if self._is_empty():
            self.run("PRAGMA journal_mode = WAL")
            with self.transaction():
                if self._is_empty():  # another process may have been quicker
                    for statement in (*TABLES, f"PRAGMA application_id = {APPLICATION}"):
                        self.run(statement)
                    self.run(f"PRAGMA user_version = {FORMAT}")
        if self.run("PRAGMA application_id")[0][0] != APPLICATION:
            raise in_the_way(self.path)
        if (version := self.run("PRAGMA user_version")[0][0]) > FORMAT:
            raise InputError(
                f"{self.path} has format {version}, and this version reads up to {FORMAT}: upgrade videopatchcore."
            )

    def _is_empty(self) -> bool:
        return not self.run("SELECT 1 FROM sqlite_master")

    @contextmanager
    def _failing(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorname", None) == "SQLITE_NOTADB":
                raise in_the_way(self.path) from error
            raise VpcError(f"Cannot use the event store {self.path}: {error}.") from error
