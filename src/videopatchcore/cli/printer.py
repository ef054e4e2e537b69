"""Lines for stdout, from a thread: a watch must go on, and must stop, although nobody reads them."""

import os
import queue
import sys
import threading
from collections.abc import Callable

MOST_WAITING = 100_000


class Printer:
    def __init__(self, on_closed: Callable[[], None]) -> None:
        self._on_closed = on_closed
        self._lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="vpc-printer", daemon=True)
        self._thread.start()

    def print(self, line: str) -> None:
        if self._thread.is_alive() and self._lines.qsize() < MOST_WAITING:
            self._lines.put(line)

    def finish(self, stopped: threading.Event) -> None:
        """Wait for the reader, but only briefly once the user has asked to stop."""
        self._lines.put(None)
        while self._thread.is_alive() and not stopped.is_set():
            self._thread.join(0.2)
        self._thread.join(1)

    def _run(self) -> None:
        try:
            while (line := self._lines.get()) is not None:
                # Past Python's buffer, whose lock a stuck write would hold at the exit.
                rest = f"{line}\n".encode()
                while rest:
                    rest = rest[os.write(sys.stdout.fileno(), rest) :]
        except OSError:
            self._on_closed()
