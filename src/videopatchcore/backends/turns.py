"""Letting workers do one step of their jobs in the order in which the jobs were made."""

import threading


class Turn:
    """A context in which the job does its step, once it has waited. The next job's turn comes when it is left."""

    def __init__(self, before: threading.Event, own: threading.Event) -> None:
        self.wait = before.wait
        self._own = own

    def __enter__(self) -> None:
        pass

    def __exit__(self, *error: object) -> None:
        self.wait()
        self._own.set()


class Turns:
    """The pool starts jobs in order, so the one that a job waits for is running already."""

    def __init__(self) -> None:
        self._last = threading.Event()
        self._last.set()

    def next(self) -> Turn:
        before, self._last = self._last, threading.Event()
        return Turn(before, self._last)
