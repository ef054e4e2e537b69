"""One test video's ground truth."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .lengths import LengthError

type Masks = Sequence[np.ndarray] | np.ndarray  # each frame's anomalous pixels


@dataclass(frozen=True)
class Labels:
    """A flag for each frame, or anomalous ranges. Frames count from 0, and both ends are included."""

    origin: str  # the file, for messages
    flags: np.ndarray | None = None
    frames: Sequence[tuple[int, int]] = ()
    seconds: Sequence[tuple[float, float]] = ()
    masks: Callable[[], Masks] | None = None  # read when needed: all of Avenue's take 3.5 GB

    def check(self, video: str, count: int, length_s: float) -> None:
        if self.flags is not None and len(self.flags) != count:
            raise LengthError(f"{video} has {count} frames, but {self.origin} labels {len(self.flags)}.")
        if (last := max((last for _, last in self.frames), default=-1)) >= count:
            raise LengthError(f"{video} has {count} frames, but a range in {self.origin} needs {last + 1}.")
        for start_s, end_s in self.seconds:
            # People round the end of a video up to the next second.
            if start_s > length_s or end_s > length_s + 1:
                raise LengthError(
                    f"{video} lasts {length_s:.1f} s, but a range in {self.origin} ends at {end_s:g} s."
                )

    def of(self, frame: np.ndarray, time_s: np.ndarray) -> np.ndarray:
        if self.flags is not None:
            return self.flags[np.minimum(frame, len(self.flags) - 1)]
        anomalous = np.zeros(len(frame), bool)
        for first, last in self.frames:
            anomalous |= (first <= frame) & (frame <= last)
        for start_s, end_s in self.seconds:
            anomalous |= (start_s - 1e-3 <= time_s) & (time_s <= end_s + 1e-3)
        return anomalous
