"""Keeping NumPy's matrix products on the thread that asks for them."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limits: list[Any] = []

if hasattr(os, "register_at_fork"):
    # A child must not inherit the lock from a thread that it does not have.
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """The limit is process-wide, so the first user sets it and the last one lifts it."""
    with _lock:
        _limits.append(None if _limits else _controller().limit(limits=1, user_api="blas"))
        if _limits[-1]:
            _release_control()
    try:
        yield
    finally:
        with _lock:
            if limit := _limits.pop():
                limit.restore_original_limits()
                _release_control()


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


def _release_control() -> None:
    """threadpoolctl 3.8 heeds only the thread that last changed a limit, until that leaves one of its blocks."""
    with _controller().limit():
        pass
