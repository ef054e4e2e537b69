"""When an event starts and ends."""

from dataclasses import dataclass

import numpy as np

from ..video.clips import Span

# An event lasts while the score stays above this share of the threshold, with pauses no longer than this.
RELEASE = 0.7
PAUSE_S = 1.0
# Footage that was dropped or lost is no pause, unless there is this much of it.
UNSEEN_S = 5.0


@dataclass
class Episode:
    start_s: float
    end_s: float
    first_frame: int
    last_frame: int
    peak_score: float


class Hysteresis:
    def __init__(self, threshold: float) -> None:
        self.open: Episode | None = None
        self._threshold = threshold
        self._quiet_s = 0.0

    def step(self, span: Span, scores: np.ndarray, forced: np.ndarray) -> Episode | None:
        """Take one clip's scores, and return the episode that ended before it, if one did.

        `forced` frames are inside an event whatever their score.
        """
        ended = None
        if self.open and (self._quiet_s > PAUSE_S or span.start_s - self.open.end_s > UNSEEN_S):
            ended, self.open = self.open, None
        if self.open is None and (above := forced | (scores >= self._threshold)).any():
            first = int(above.argmax())
            self.open = Episode(float(span.times_s[first]), 0, int(span.indices[first]), 0, 0)
        self._quiet_s += span.duration_s
        if self.open and len(raised := np.flatnonzero(forced | (scores >= RELEASE * self._threshold))):
            self.open.last_frame = int(span.indices[raised[-1]])
            self.open.end_s = float(np.append(span.times_s, span.end_s)[raised[-1] + 1])
            self._quiet_s = span.end_s - self.open.end_s
            self.open.peak_score = max(self.open.peak_score, float(scores.max()))
        return ended
