"""A Gaussian over clips, applied as they arrive."""

import math
from collections import deque
from collections.abc import Iterable
from typing import Generic, TypeVar

import numpy as np

from ..signals.settings import Smoothing
from ..video.clips import Span

T = TypeVar("T")

REACH = 4  # in sigmas
_GRID = np.linspace(-REACH, REACH, 801)
_AREA = np.array([math.erf(x / math.sqrt(2)) for x in _GRID])


class Smoother(Generic[T]):
    """Turns each clip's row of values into one row for each of its frames. `T` rides along.

    A clip weighs what the Gaussian's area over it is, so the result does not depend on the frame rate.
    """

    def __init__(self, smoothing: Smoothing) -> None:
        self._sigma = max(smoothing.sigma, 1e-6)
        self._ahead = min(smoothing.ahead, REACH * self._sigma)
        self._in_frames = smoothing.unit == "frames"
        self._known: deque[np.ndarray] = deque()  # start, end, values
        self._waiting: deque[tuple[np.ndarray, T]] = deque()

    def add(self, span: Span, values: np.ndarray, rider: T) -> list[tuple[np.ndarray, T]]:
        """The clips for which enough is now known of what follows."""
        edges = span.edges_s
        if self._in_frames:
            edges = np.array([*(stamp.at_frame for stamp in span.stamps), span.stamps[-1].at_frame + 1])
        # A video that is longer than its header says runs into the time of the next.
        done = self.flush() if self._known and edges[0] <= self._known[-1][0] else []
        self._known.append(np.concatenate([edges[[0, -1]], values]))
        # Just inside each frame, so that its own clip counts even when nothing ahead does.
        self._waiting.append((edges[:-1] + np.diff(edges) * (0.5 if self._in_frames else 0.01), rider))
        while self._waiting and self._waiting[0][0][-1] + self._ahead <= edges[-1]:
            done.append(self._finish())
        return done

    def flush(self) -> list[tuple[np.ndarray, T]]:
        done = [self._finish() for _ in range(len(self._waiting))]
        self._known.clear()
        return done

    def _finish(self) -> tuple[np.ndarray, T]:
        places, rider = self._waiting.popleft()
        while self._known[0][1] < places[0] - REACH * self._sigma:
            self._known.popleft()
        table = np.array(self._known)
        offsets = np.minimum(table[None, :, :2] - places[:, None, None], self._ahead)
        weights = np.diff(np.interp(offsets / self._sigma, _GRID, _AREA))[..., 0]
        return weights @ table[:, 2:] / weights.sum(axis=1, keepdims=True), rider


def smoothed(spans: Iterable[Span], rows: Iterable[np.ndarray], smoothing: Smoothing) -> np.ndarray:
    """For clips that are all known already."""
    smoother = Smoother[None](smoothing)
    done = [clip for span, row in zip(spans, rows, strict=True) for clip in smoother.add(span, row, None)]
    return np.concatenate([frames for frames, _ in done + smoother.flush()])
