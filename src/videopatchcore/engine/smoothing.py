"""A Gaussian over clips, applied as they arrive."""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..signals.settings import Smoothing
from ..video.clips import Span

REACH = 4  # in sigmas
_GRID = np.linspace(-REACH, REACH, 801)
_AREA = np.array([math.erf(x / math.sqrt(2)) for x in _GRID])


@dataclass(frozen=True)
class Window[T]:
    """To smooth any value of the clips, multiply `weights` with a table that has a row for each of `around`."""

    clip: T
    around: list[T]
    weights: np.ndarray  # a row for each of the clip's frames


class Smoother[T]:
    """A clip weighs what the Gaussian's area over it is, so the result does not depend on the frame rate."""

    def __init__(self, smoothing: Smoothing) -> None:
        self._sigma = max(smoothing.sigma, 1e-6)
        self._ahead = min(smoothing.ahead, REACH * self._sigma)
        self._in_frames = smoothing.unit == "frames"
        self._known: deque[tuple[float, float, T]] = deque()  # start, end, clip
        self._waiting: deque[tuple[np.ndarray, T]] = deque()

    def add(self, span: Span, clip: T) -> list[Window[T]]:
        """The clips for which enough is now known of what follows."""
        edges = span.edges_s
        if self._in_frames:
            edges = np.array([*(stamp.at_frame for stamp in span.stamps), span.stamps[-1].at_frame + 1])
        # A video that is longer than its header says runs into the time of the next.
        done = self.flush() if self._known and edges[0] <= self._known[-1][0] else []
        self._known.append((float(edges[0]), float(edges[-1]), clip))
        # Just inside each frame, so that its own clip counts even when nothing ahead does.
        self._waiting.append((edges[:-1] + np.diff(edges) * (0.5 if self._in_frames else 0.01), clip))
        while self._waiting and self._waiting[0][0][-1] + self._ahead <= edges[-1]:
            done.append(self._finish())
        return done

    def flush(self) -> list[Window[T]]:
        done = [self._finish() for _ in range(len(self._waiting))]
        self._known.clear()
        return done

    def _finish(self) -> Window[T]:
        places, clip = self._waiting.popleft()
        while self._known[0][1] < places[0] - REACH * self._sigma:
            self._known.popleft()
        edges = np.array([known[:2] for known in self._known])
        offsets = np.minimum(edges - places[:, None, None], self._ahead)
        areas = np.interp(offsets / self._sigma, _GRID, _AREA)
        weights = areas[..., 1] - areas[..., 0]
        return Window(clip, [known[2] for known in self._known], weights / weights.sum(axis=1, keepdims=True))


def smoothed(spans: Iterable[Span], rows: Iterable[np.ndarray], smoothing: Smoothing) -> np.ndarray:
    """From a row of values for each clip, one for each frame."""
    smoother = Smoother[np.ndarray](smoothing)
    windows = [window for span, row in zip(spans, rows, strict=True) for window in smoother.add(span, row)]
    return np.concatenate([window.weights @ window.around for window in windows + smoother.flush()])
