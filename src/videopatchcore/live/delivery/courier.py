"""A queue and a thread for one destination. What waits is also in the store, and so outlasts a restart."""

import json
import math
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from ...errors import VpcError
from ...results.database import Database
from ..messages import Message, message
from .destination import TIMEOUT_S, Destination, Undelivered

FIRST_PAUSE_S = 1.0
LONGEST_PAUSE_S = 30.0
OLDEST_S = 86_400
MOST_WAITING = 10_000


@dataclass(eq=False)
class _Letter:
    message: Message
    due: float  # by the monotonic clock
    posted: float  # by the wall clock
    number: int | None  # in the store, unless that could not be written

    @property
    def camera(self) -> str:
        return self.message["camera"]


class Courier:
    """It works inside a `with` block. One camera's messages keep their order, and hold up no other's."""

    def __init__(
        self,
        destination: Destination,
        key: str,
        database: Database,
        cameras: Collection[str],
        report: Callable[[Message], None],
    ) -> None:
        """`key` tells its letters in the store from other destinations'."""
        self.destination = destination
        self._key, self._database, self._report = key, database, report
        database.run("DELETE FROM alerts WHERE destination != ? AND posted < ?", key, time.time() - OLDEST_S)
        rows = database.run("SELECT message, posted, number FROM alerts WHERE destination = ? ORDER BY number", key)
        letters = (_Letter(json.loads(text), 0, posted, number) for text, posted, number in rows)
        self._letters = [letter for letter in letters if letter.camera in cameras]
        self._pauses: dict[str, tuple[float, float]] = {}  # by camera: how long, and until when
        self._asked_to_wait_until = 0.0
        self._reported: str | None = None
        self._is_closing = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="vpc-courier", daemon=True)

    def __enter__(self) -> Self:
        self.destination.open()
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        """What is waiting gets one more try, whenever it is due."""
        with self._changed:
            self._is_closing = True
            self._pauses.clear()
            self._changed.notify()
        self._thread.join(2 * TIMEOUT_S)
        self.destination.close()

    def post(self, item: Message, due: float) -> None:
        if not self.destination.wants(item):
            return
        letter = _Letter(item, due, time.time(), None)
        with suppress(VpcError):  # a full disk must not stop an alert
            statement = "INSERT INTO alerts (destination, posted, message) VALUES (?, ?, ?)"
            letter.number = self._database.insert(statement, self._key, letter.posted, json.dumps(item))
        with self._changed:
            self._letters.append(letter)
            self._changed.notify()
            excess = self._letters[:-MOST_WAITING]
        self._give_up(excess, "too many messages are waiting")

    def withdraw(self, item: Message) -> None:
        self._remove([letter for letter in self._letters if letter.message is item])

    def waiting(self, camera: str) -> int:
        return sum(letter.camera == camera for letter in self._letters)

    def _run(self) -> None:
        while batch := self._next_batch():
            if old := [letter for letter in self._letters if time.time() - letter.posted > OLDEST_S]:
                self._give_up(old, "it has waited for a day")
                continue
            try:
                self.destination.send([letter.message for letter in batch])
            except Undelivered as failure:
                self._failed(batch, failure)
            except Exception as error:  # whatever it is, later alerts must still go out
                self._failed(batch, Undelivered(type(error).__name__))
            else:
                self._pauses.pop(batch[0].camera, None)
                self._reported = None
                self._remove(batch)

    def _next_batch(self) -> list[_Letter]:
        """Nothing once it is closed."""
        with self._changed:
            while True:
                now = time.monotonic()
                first = min(self._letters, key=lambda letter: (self._ready_at(letter), letter.due), default=None)
                if first and self._ready_at(first) <= now:
                    ready = [e for e in self._letters if e.camera == first.camera and self._ready_at(e) <= now]
                    return sorted(ready, key=lambda letter: letter.due)[: self.destination.at_once]
                if self._is_closing:
                    return []
                self._changed.wait(min(self._ready_at(first) - now, OLDEST_S) if first else None)

    def _ready_at(self, letter: _Letter) -> float:
        paused_until = self._pauses.get(letter.camera, (0, 0))[1]
        return max(0 if self._is_closing else letter.due, paused_until, self._asked_to_wait_until)

    def _failed(self, batch: list[_Letter], failure: Undelivered) -> None:
        if failure.is_final:
            self._give_up(batch, failure.reason)
            return
        now, last_s = time.monotonic(), self._pauses.get(batch[0].camera, (0, 0))[0]
        pause_s = math.inf if self._is_closing else min(2 * last_s or FIRST_PAUSE_S, LONGEST_PAUSE_S)
        self._pauses[batch[0].camera] = pause_s, now + pause_s
        self._asked_to_wait_until = now + failure.wait_s
        if failure.reason != self._reported:
            self._reported = failure.reason
            self._say(f"{failure.reason}. It waits for another try")

    def _give_up(self, letters: list[_Letter], reason: str) -> None:
        if letters:
            self._remove(letters)
            self._say(f"{reason}. {len(letters):,} given up")

    def _remove(self, letters: list[_Letter]) -> None:
        with self._changed:
            gone = set(letters)
            self._letters = [letter for letter in self._letters if letter not in gone]
        with suppress(VpcError):
            numbers = json.dumps([letter.number for letter in letters])
            self._database.run("DELETE FROM alerts WHERE number IN (SELECT value FROM json_each(?))", numbers)

    def _say(self, reason: str) -> None:
        self._report(message("error", reason=f"A message for {self.destination.name} was not delivered: {reason}."))
