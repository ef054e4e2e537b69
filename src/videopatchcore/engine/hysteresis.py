"""When an event starts and ends."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..video.clips import Span
from ..video.segment import Stamp

# An event lasts while the score stays above this share of the threshold, with pauses no longer than this.
RELEASE = 0.7
PAUSE_S = 1.0
# While the thing is still in sight, only less odd, a pause can be as long as this.
LULL_S = 30.0
# Footage that was dropped or lost is no pause, unless there is this much of it.
UNSEEN_S = 5.0


@dataclass(frozen=True)
class Episode:
    start: Stamp  # its first frame
    end: Stamp  # its last frame, with the time at which that ends
    peak_score: float


class Hysteresis:
    """For each clip, call `close` if `is_calm`, and then `add`."""

    def __init__(self, threshold: float) -> None:
        self.open: Episode | None = None
        self._threshold = threshold
        self._quiet_s = math.inf
        self._raised_until_s = self._seen_until_s = -math.inf

    def is_calm(self, span: Span) -> bool:
        """Whether nothing can go on into this clip."""
        unseen_s, lull_s = span.start_s - self._seen_until_s, span.start_s - self._raised_until_s
        return self._quiet_s > PAUSE_S or unseen_s > UNSEEN_S or lull_s > LULL_S

    def close(self) -> Episode | None:
        ended, self.open = self.open, None
        self._quiet_s = math.inf
        return ended

    def add(self, span: Span, scores: np.ndarray, forced: np.ndarray, *, in_sight: bool = False) -> None:
        """`forced` frames are inside an event whatever their score."""
        self._seen_until_s = span.end_s
        raised = np.flatnonzero(forced | (scores >= RELEASE * self._threshold))
        if not len(raised):
            self._quiet_s = 0 if in_sight else self._quiet_s + span.duration_s
            return
        end, peak_score = span.end_of(int(raised[-1])), float(scores.max())
        self._raised_until_s, self._quiet_s = end.at_s, span.end_s - end.at_s
        if self.open:
            self.open = replace(self.open, end=end, peak_score=max(self.open.peak_score, peak_score))
        elif (above := forced | (scores >= self._threshold)).any():
            self.open = Episode(span.stamps[int(above.argmax())], end, peak_score)
