"""A Gaussian over clips, applied as they arrive."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from typing import TypeVar

import numpy as np

from ..settings import Smoothing
from ..video.clips import Span

T = TypeVar("T")

REACH = 4  # in sigmas
_GRID = np.linspace(-REACH, REACH, 801)
_AREA = np.array([math.erf(x / math.sqrt(2)) for x in _GRID])


def smooth(
    clips: Iterable[tuple[Span, np.ndarray, T]], smoothing: Smoothing
) -> Iterator[tuple[Span, np.ndarray, T]]:
    """Turn each clip's row of values into one row for each of its frames. `T` rides along.

    A clip weighs what the Gaussian's area over it is, so the result does not depend on the frame rate.
    """
    sigma = max(smoothing.sigma, 1e-6)
    ahead = min(smoothing.ahead, REACH * sigma)
    known: deque[np.ndarray] = deque()  # start, end, values
    waiting: deque[tuple[Span, np.ndarray, T]] = deque()

    def finish() -> tuple[Span, np.ndarray, T]:
        span, places, rider = waiting.popleft()
        while known[0][1] < places[0] - REACH * sigma:
            known.popleft()
        table = np.array(known)
        offsets = np.minimum(table[None, :, :2] - places[:, None, None], ahead)
        weights = np.diff(np.interp(offsets / sigma, _GRID, _AREA))[..., 0]
        return span, weights @ table[:, 2:] / weights.sum(axis=1, keepdims=True), rider

    for span, values, rider in clips:
        if smoothing.unit == "frames":
            edges = np.append(span.indices, span.indices[-1] + 1)
        else:
            edges = np.append(span.times_s, span.end_s)
        known.append(np.concatenate([edges[[0, -1]], values]))
        # Just inside each frame, so that its own clip counts even when nothing ahead does.
        waiting.append((span, edges[:-1] + np.diff(edges) * (0.5 if smoothing.unit == "frames" else 0.01), rider))
        while waiting and waiting[0][1][-1] + ahead <= edges[-1]:
            yield finish()
    while waiting:
        yield finish()
