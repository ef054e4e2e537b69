"""One connection to a camera, read without pause. What the machine cannot keep up with is dropped."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator

from ..video.clips import Clip, ClipCutter, ClipShape
from ..video.frame import Frame

# A clip that has waited this long is dropped. It is enough for the burst that starts a connection.
PATIENCE_S = 1.0


class Feed:
    def __init__(self, frames: Iterator[Frame], shape: ClipShape, on_drop: Callable[[Clip], None] | None) -> None:
        """Without `on_drop`, as for a file, reading waits instead."""
        self.shape = shape  # it can be changed while the feed runs
        self.error: Exception | None = None
        self.ended = False
        self._on_drop = on_drop
        self._waiting: deque[tuple[float, Clip]] = deque()
        self._changed = threading.Condition()
        self._closed = False
        self._thread = threading.Thread(target=self._read, args=[frames], name="vpc-feed", daemon=True)
        self._thread.start()

    @property
    def exhausted(self) -> bool:
        return self.ended and not self._waiting

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    def take(self, timeout_s: float) -> Clip | None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self.ended, timeout_s)
            self._drop_stale()
            self._changed.notify_all()
            return self._waiting.popleft()[1] if self._waiting else None

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        # On a silent connection the thread ends by itself, at the read timeout.
        self._thread.join(1)

    def _read(self, frames: Iterator[Frame]) -> None:
        for clip in self._clips(frames):
            with self._changed:
                self._changed.wait_for(lambda: self._on_drop or self._closed or len(self._waiting) < 2)
                if self._closed:
                    break
                self._waiting.append((time.monotonic(), clip))
                self._drop_stale()
                self._changed.notify_all()
        with self._changed:
            self.ended = True
            self._changed.notify_all()

    def _clips(self, frames: Iterator[Frame]) -> Iterator[Clip]:
        cutter = ClipCutter(shape := self.shape)
        try:
            for frame in frames:
                if shape != self.shape:
                    yield from cutter.flush()
                    cutter = ClipCutter(shape := self.shape)
                yield from cutter.add(frame)
        except Exception as error:  # what came before it is still scored
            self.error = error
        yield from cutter.flush()

    def _drop_stale(self) -> None:
        while self._on_drop and len(self._waiting) > 1 and time.monotonic() - self._waiting[0][0] > PATIENCE_S:
            self._on_drop(self._waiting.popleft()[1])
