"""The entry point. It imports nothing until Ctrl-C is taken care of."""

import _thread
import os
import signal
import sys
import threading
import traceback
from types import FrameType

STOPS = (signal.SIGINT, signal.SIGTERM)
EXITS: dict[object, int] = {128 + number: number for number in STOPS}


def main() -> None:
    for number in STOPS:
        signal.signal(number, _stop)
    sys.unraisablehook = _stop_if_swallowed
    from .cli import run

    try:
        run()
    except SystemExit as stop:
        if stop.code in EXITS:
            # All is cleaned up, and Python would still wait for the workers to finish.
            sys.stdout.flush()
            os._exit(128 + EXITS[stop.code])
        raise


def _stop(number: int, frame: FrameType | None) -> None:
    """Unwind, so that drafts are removed."""
    if any("importlib._bootstrap" in caller.f_code.co_filename for caller, _ in traceback.walk_stack(frame)):
        # A library whose import is interrupted blames its install, or swallows the interruption.
        _stop_soon(number)
    else:
        sys.exit(128 + number)


def _stop_if_swallowed(lost: sys.UnraisableHookArgs) -> None:
    """An exception cannot leave a callback or a finalizer, and the signal may have come while one ran."""
    if isinstance(lost.exc_value, SystemExit) and lost.exc_value.code in EXITS:
        _stop_soon(EXITS[lost.exc_value.code])
    else:
        sys.__unraisablehook__(lost)


def _stop_soon(number: int) -> None:
    threading.Timer(0.05, _thread.interrupt_main, [signal.Signals(number)]).start()


if __name__ == "__main__":
    main()
