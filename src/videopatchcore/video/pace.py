"""How long a frame lasts."""

import statistics
from collections import deque

# A longer pause between frames is a hole in the recording, or a clock that jumped.
LONGEST_PAUSE_S = 2.5


class Pace:
    """Follows the intervals between frames, because stated rates can be wrong and rates can change."""

    def __init__(self, fps: float) -> None:
        self.stated_s = self.step_s = 1 / fps
        self._intervals: deque[float] = deque(maxlen=15)

    def add(self, interval_s: float) -> None:
        self._intervals.append(interval_s)
        if len(self._intervals) >= 3:
            usual_s = statistics.median(self._intervals)
            self.step_s = self.stated_s if abs(usual_s / self.stated_s - 1) < 0.1 else max(usual_s, 1e-3)

    def is_pause(self, interval_s: float) -> bool:
        return interval_s > max(LONGEST_PAUSE_S, 3 * self.step_s)
