"""Frames from a caller's own loop."""

import hashlib
import math
from dataclasses import replace

import av
import numpy as np

from ..errors import UsageError
from .frame import Display, Frame, check_size
from .pace import Pace
from .segment import Segment
from .source import ARRAYS, wrap_array


class PushedFrames:
    def __init__(self, fps: float) -> None:
        """`fps` is assumed for a frame that no other follows."""
        self._pace = Pace(fps)
        self._last: Frame | None = None
        self._holds_first = False

    def add(self, picture: np.ndarray | av.VideoFrame, time_s: float, *, bgr: bool) -> list[Frame]:
        """The first frame is held until the second shows how long it lasts."""
        last = self._last
        if time_s is None or not math.isfinite(time_s):
            raise UsageError(f"time_s must be a number of seconds, not {time_s}.")
        if last and time_s <= last.time_s:
            raise UsageError(
                f"time_s must rise, but {time_s} follows {last.time_s}. Without timestamps, use frame number / fps."
            )
        image, time_s = _image(picture, bgr=bgr), float(time_s)
        if last is None:
            # The first picture gives the footage an identity, from which its events take theirs.
            fingerprint = hashlib.sha256(bytes(image.planes[0]) + repr(time_s).encode()).hexdigest()[:16]
            segment = Segment(ARRAYS, fingerprint, offset_s=-time_s)
            self._last, self._holds_first = Frame(image, segment, 0, time_s, 0, False, Display.of(image, 1)), True
            return []
        interval_s = time_s - last.time_s
        if self._holds_first:
            self._pace = Pace(1 / interval_s)
        first, paused = self.flush(), self._pace.is_pause(interval_s)
        self._pace.add(interval_s)
        self._last = Frame(image, last.segment, last.index + 1, time_s, self._pace.step_s, paused, last.display)
        return [*first, self._last]

    def flush(self) -> list[Frame]:
        held, self._holds_first = self._holds_first, False
        return [replace(self._last, duration_s=self._pace.step_s)] if held and self._last else []


def _image(picture: np.ndarray | av.VideoFrame, *, bgr: bool) -> av.VideoFrame:
    if isinstance(picture, av.VideoFrame):
        check_size(ARRAYS, (picture.width, picture.height))
        return picture
    if picture is None:
        raise UsageError("The picture is None, as from a camera that could not be read.")
    picture = np.asarray(picture)
    if picture.ndim == 2:
        picture = np.repeat(picture[..., None], 3, axis=2)
    return wrap_array(ARRAYS, picture, "bgr24" if bgr else "rgb24")
