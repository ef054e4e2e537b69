"""The entry point. It imports nothing until Ctrl-C is taken care of."""

import _thread
import os
import signal
import sys
import threading
import traceback
from types import FrameType

STOPS = (signal.SIGINT, signal.SIGTERM)


def main() -> None:
    for number in STOPS:
        signal.signal(number, _stop)
    from .cli import run

    try:
        run()
    except SystemExit as stop:
        if stop.code in [128 + number for number in STOPS]:
            # All is cleaned up, and Python would still wait for the workers to finish.
            sys.stdout.flush()
            os._exit(int(stop.code))
        raise


def _stop(number: int, frame: FrameType | None) -> None:
    """Unwind, so that drafts are removed."""
    if any("importlib._bootstrap" in caller.f_code.co_filename for caller, _ in traceback.walk_stack(frame)):
        # A library whose import is interrupted blames its install, or swallows the interruption.
        threading.Timer(0.05, _thread.interrupt_main, [signal.Signals(number)]).start()
    else:
        sys.exit(128 + number)


if __name__ == "__main__":
    main()
