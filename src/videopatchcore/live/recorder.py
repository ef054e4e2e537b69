"""The pictures of one connection that an event may yet need, held as JPEG. Times are the timeline's."""

import threading
from collections import deque
from dataclasses import dataclass, field

import cv2
import numpy as np

from ..engine.event import Event
from ..engine.judge import Judged
from ..results.drawing import shown_size
from ..results.media import AROUND_S, LEAD_OUT_S, LONGEST_CLIP_S
from ..video.frame import Frame, Size

FPS = 10
LONGEST_SIDE = 960
LEAD_IN_S = 3.0
# Pictures are held until their time has been judged. This many are a minute, should scoring ever stall.
MOST_HELD = 800


@dataclass(frozen=True, eq=False)
class Held:
    at_s: float
    size: Size  # of the frame, which may be larger
    aspect: float
    jpeg: np.ndarray

    def rgb(self, size: Size) -> np.ndarray:
        picture = cv2.imdecode(self.jpeg, cv2.IMREAD_COLOR_RGB)
        return picture if picture.shape[1::-1] == size else cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


@dataclass
class Take:
    """One event's pictures."""

    clip: list[Held]
    until_s: float
    peak_s: float
    around_peak: list[Held] = field(default_factory=list)


class Recorder:
    def __init__(self) -> None:
        self._held: deque[Held] = deque(maxlen=MOST_HELD)
        self._takes: dict[str, Take] = {}  # by event
        self._lock = threading.Lock()

    def add(self, frame: Frame) -> None:
        if self._held and 0 <= frame.at_s - self._held[-1].at_s < 0.75 / FPS:
            return
        jpeg = cv2.imencode(".jpg", frame.rgb(shown_size(frame, LONGEST_SIDE))[..., ::-1])[1]
        with self._lock:
            self._held.append(picture := Held(frame.at_s, frame.size, frame.aspect, jpeg))
            for take in self._takes.values():
                if frame.at_s < take.until_s:
                    take.clip.append(picture)
                if abs(frame.at_s - take.peak_s) <= AROUND_S:
                    take.around_peak.append(picture)

    def release(self, judged: Judged) -> None:
        """Reading can be far ahead of judging: recordings are read at full speed, and may skip hours."""
        with self._lock:
            for event in judged.ongoing:
                if take := self._takes.get(event.id):
                    self._follow_peak(take, event.peak_s)
            while len(self._held) > 1 and self._held[1].at_s < judged.until_s - LEAD_IN_S:
                self._held.popleft()

    def begin(self, event: Event) -> Held:
        """Start its clip, and return its peak so far."""
        from_s, peak_s = event.times.start_s - LEAD_IN_S, event.times.peak_s
        with self._lock:
            peak = self._nearest(peak_s)
            clip = [picture for picture in self._held if 0 <= picture.at_s - from_s < LONGEST_CLIP_S]
            self._takes[event.id] = take = Take(clip or [peak], from_s + LONGEST_CLIP_S, -np.inf)
            self._follow_peak(take, peak_s)
        return peak

    def finish(self, event: Event) -> Take:
        with self._lock:
            self._follow_peak(take := self._takes.pop(event.id), event.times.peak_s)
        first, *others = take.clip
        take.clip = [first, *(picture for picture in others if picture.at_s < event.times.end_s + LEAD_OUT_S)]
        return take

    def _follow_peak(self, take: Take, peak_s: float) -> None:
        """A long event's peak may lie beyond its clip."""
        if peak_s != take.peak_s:
            around = [picture for picture in self._held if abs(picture.at_s - peak_s) <= AROUND_S]
            take.peak_s, take.around_peak = peak_s, around or [self._nearest(peak_s)]

    def _nearest(self, at_s: float) -> Held:
        return min(self._held, key=lambda picture: abs(picture.at_s - at_s))
