"""A snapshot and a clip for each event, in a folder that never outgrows its cap."""

import math
import re
import threading
import time
from collections import deque
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ..engine.event import Event
from ..results.drawing import mark, region_at, shown_size
from ..storage import check_writable, replacing
from ..video.frame import Frame, Size
from ..video.writing import video_writer
from .messages import slug

FPS = 10
LEAD_IN_S = 3.0
LONGEST_S = 15.0
# Pictures are held until their time has been judged. This many are a minute, should scoring ever stall.
MOST_HELD = 800
# A clip goes on for this long after its event.
LEAD_OUT_S = 1.0

_OURS = re.compile(r"\d{8}T\d{6}\.\d{3}Z-[\w-]+\.(jpg|mp4)")


class Folder:
    """Shared by all cameras. Only files that are named as it names them are ever deleted."""

    def __init__(self, path: Path, cap_bytes: float) -> None:
        check_writable(path / "probe")
        self._path = path.absolute()
        self._cap_bytes = cap_bytes
        self._lock = threading.Lock()

    def store(self, camera: str, at: float, suffix: str, write: Callable[[Path], object]) -> str:
        stamp = datetime.fromtimestamp(at, UTC).strftime("%Y%m%dT%H%M%S.%f")[:-3]
        path = self._path / f"{stamp}Z-{slug(camera)}{suffix}"
        self._path.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            write(draft)
        with self._lock:
            total = 0
            for file in sorted((f for f in self._path.iterdir() if _OURS.fullmatch(f.name)), reverse=True):
                total += file.stat().st_size
                if total > self._cap_bytes and file != path:
                    file.unlink()
        return str(path)


class Recorder:
    """Holds the pictures of one connection that an event may yet need, as JPEG. Times are the timeline's."""

    def __init__(self, folder: Folder, camera: str) -> None:
        self._folder = folder
        self._camera = camera
        self._held: deque[_Picture] = deque(maxlen=MOST_HELD)
        self._clip: list[_Picture] = []
        self._clip_until_s = -math.inf
        self._named_at = 0.0
        self._lock = threading.Lock()

    def add(self, frame: Frame) -> None:
        if self._held and 0 <= frame.at_s - self._held[-1].at_s < 0.75 / FPS:
            return
        jpeg = cv2.imencode(".jpg", frame.rgb(shown_size(frame, 960))[..., ::-1])[1]
        with self._lock:
            self._held.append(picture := _Picture(frame.at_s, frame.size, jpeg))
            if frame.at_s < self._clip_until_s:
                self._clip.append(picture)

    def release(self, judged_s: float) -> None:
        """Reading can be far ahead of judging: recordings are read at full speed, and may skip hours."""
        with self._lock:
            while len(self._held) > 1 and self._held[1].at_s < judged_s - LEAD_IN_S:
                self._held.popleft()

    def begin(self, event: Event) -> Callable[[], str]:
        """Start the clip, and return what stores the snapshot."""
        from_s = event.times.start_s - LEAD_IN_S
        with self._lock:
            self._clip_until_s = from_s + LONGEST_S
            self._clip = [picture for picture in self._held if from_s <= picture.at_s < self._clip_until_s]
            peak = min(self._held, key=lambda picture: abs(picture.at_s - event.times.peak_s))
            self._clip = self._clip or [peak]
        # The cap deletes by name, so a recording's old clock must not make a new file look like the oldest.
        at = self._named_at = max(time.time(), self._named_at + 0.002)
        marked = mark(peak.rgb(), event.box / np.tile(peak.size, 2))
        content = cv2.imencode(".jpg", marked[..., ::-1])[1].tobytes()
        return lambda: self._folder.store(self._camera, at, ".jpg", lambda path: path.write_bytes(content))

    def finish(self, event: Event) -> Callable[[], str]:
        """End the clip, and return what stores it."""
        with self._lock:
            first, *others = self._clip
            self._clip, self._clip_until_s = [], -math.inf
        clip, at = [first, *(p for p in others if p.at_s < event.times.end_s + LEAD_OUT_S)], self._named_at

        def write_clip(path: Path) -> None:
            height, width, _ = first.rgb().shape
            with video_writer(path, (width, height), FPS) as write:
                for picture in clip:
                    pixels = picture.rgb()
                    if (box := region_at(event, picture.at_s, event.box / np.tile(picture.size, 2))) is not None:
                        mark(pixels, box)
                    write(pixels, picture.at_s - first.at_s)

        return lambda: self._folder.store(self._camera, at, ".mp4", write_clip)


class _Picture(NamedTuple):
    at_s: float
    size: Size  # of the frame, which may be larger
    jpeg: np.ndarray

    def rgb(self) -> np.ndarray:
        return cv2.imdecode(self.jpeg, cv2.IMREAD_COLOR_RGB)
