"""A snapshot and a clip for each event, in a folder that never outgrows its cap."""

import re
import threading
from collections import deque
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

import cv2
import numpy as np

from ..model.results import Event
from ..outputs.drawing import mark, region_at, shown_size
from ..storage import check_writable, replacing
from ..video.frame import Frame, Size
from ..video.writing import video_writer
from .messages import slug

FPS = 10
LEAD_IN_S = 3.0
LONGEST_S = 15.0
# Scoring runs behind the camera, and the lead-in must still be there when an event is announced.
BUFFER_S = LEAD_IN_S + 6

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
    """Holds one connection's last few seconds as JPEG pictures."""

    def __init__(self, folder: Folder, camera: str) -> None:
        self._folder = folder
        self._camera = camera
        self._recent: deque[tuple[float, np.ndarray]] = deque()
        self._clip: list[tuple[float, np.ndarray]] = []
        self._clip_until_s = -1.0
        self._size: Size = (1, 1)
        self._lock = threading.Lock()

    def add(self, frame: Frame) -> None:
        if self._recent and frame.time_s - self._recent[-1][0] < 0.75 / FPS:
            return
        entry = frame.time_s, cv2.imencode(".jpg", frame.rgb(shown_size(frame, 960))[..., ::-1])[1]
        with self._lock:
            self._size = frame.size
            self._recent.append(entry)
            if frame.time_s < self._clip_until_s:
                self._clip.append(entry)
            while self._recent[0][0] < frame.time_s - BUFFER_S:
                self._recent.popleft()

    def begin(self, event: Event, at: float) -> Callable[[], str]:
        """Start the clip, and return what stores the snapshot."""
        with self._lock:
            self._clip = [entry for entry in self._recent if entry[0] >= event.start_s - LEAD_IN_S]
            self._clip_until_s = event.start_s - LEAD_IN_S + LONGEST_S
            _, jpeg = min(self._recent, key=lambda entry: abs(entry[0] - event.peak_s))
        picture = mark(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB), event.box / np.tile(self._size, 2))
        content = cv2.imencode(".jpg", picture[..., ::-1])[1].tobytes()
        return lambda: self._folder.store(self._camera, at, ".jpg", lambda path: path.write_bytes(content))

    def finish(self, event: Event, at: float) -> Callable[[], str]:
        """End the clip, and return what stores it."""
        with self._lock:
            clip, self._clip, self._clip_until_s = self._clip, [], -1

        def write_clip(path: Path) -> None:
            height, width, _ = cv2.imdecode(clip[0][1], cv2.IMREAD_COLOR_RGB).shape
            with video_writer(path, (width, height), FPS) as write:
                for time_s, jpeg in clip:
                    picture = cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB)
                    if (box := region_at(event, time_s, event.box / np.tile(self._size, 2))) is not None:
                        mark(picture, box)
                    write(picture, time_s - clip[0][0])

        return lambda: self._folder.store(self._camera, at, ".mp4", write_clip)
