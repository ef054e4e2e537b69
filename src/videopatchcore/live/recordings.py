"""A snapshot, a clip and the evidence for each event, in a folder that never outgrows its cap."""

import re
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ..engine.event import Event
from ..results.drawing import mark, region_at, shown_size
from ..results.evidence import EVIDENCE, SUFFIX, write_evidence
from ..storage import check_writable, replacing
from ..video.drawn import RECORDING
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

_OUR_EVIDENCE = re.compile(r"\d{8}T\d{6}\.\d{3}Z-[0-9a-f]{12}\.safetensors")


class Folder:
    """Shared by all cameras. Only files that are named as it names them are ever deleted."""

    def __init__(self, path: Path, cap_bytes: float) -> None:
        check_writable(path / "probe")
        self._path = path.absolute()
        self._cap_bytes = cap_bytes
        self._lock = threading.Lock()

    def store(self, name: str, at: float, suffix: str, write: Callable[[Path], object]) -> str:
        stamp = datetime.fromtimestamp(at, UTC).strftime("%Y%m%dT%H%M%S.%f")[:-3]
        folder = self._path / EVIDENCE if suffix == SUFFIX else self._path
        path = folder / f"{stamp}Z-{slug(name)}{suffix}"
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            write(draft)
        with self._lock:
            files = [file for file in self._path.iterdir() if RECORDING.fullmatch(file.name)]
            files += [file for file in self._path.glob(f"{EVIDENCE}/*") if _OUR_EVIDENCE.fullmatch(file.name)]
            total = 0
            for file in sorted(files, key=lambda file: file.name, reverse=True):
                total += file.stat().st_size
                if total > self._cap_bytes and not file.name.startswith(stamp):
                    file.unlink()
        return str(path)


class Recorder:
    """Holds the pictures of one connection that an event may yet need, as JPEG. Times are the timeline's."""

    def __init__(self, folder: Folder, camera: str) -> None:
        self._folder = folder
        self._camera = camera
        self._held: deque[_Picture] = deque(maxlen=MOST_HELD)
        self._clips: dict[str, _Clip] = {}  # by event
        self._named_at = 0.0
        self._lock = threading.Lock()

    def add(self, frame: Frame) -> None:
        if self._held and 0 <= frame.at_s - self._held[-1].at_s < 0.75 / FPS:
            return
        jpeg = cv2.imencode(".jpg", frame.rgb(shown_size(frame, 960))[..., ::-1])[1]
        with self._lock:
            self._held.append(picture := _Picture(frame.at_s, frame.size, jpeg))
            for clip in self._clips.values():
                if frame.at_s < clip.until_s:
                    clip.pictures.append(picture)

    def release(self, judged_s: float) -> None:
        """Reading can be far ahead of judging: recordings are read at full speed, and may skip hours."""
        with self._lock:
            while len(self._held) > 1 and self._held[1].at_s < judged_s - LEAD_IN_S:
                self._held.popleft()

    def begin(self, event: Event) -> Callable[[], str]:
        """Start the clip, and return what stores the snapshot."""
        from_s = event.times.start_s - LEAD_IN_S
        # The cap deletes by name, so a recording's old clock must not make a new file look like the oldest.
        at = self._named_at = max(time.time(), self._named_at + 0.002)
        with self._lock:
            pictures = [picture for picture in self._held if 0 <= picture.at_s - from_s < LONGEST_S]
            peak = min(self._held, key=lambda picture: abs(picture.at_s - event.times.peak_s))
            self._clips[event.id] = _Clip(pictures or [peak], from_s + LONGEST_S, at)
        marked = mark(peak.rgb(), event.box / np.tile(peak.size, 2))
        content = cv2.imencode(".jpg", marked[..., ::-1])[1].tobytes()
        return lambda: self._folder.store(self._camera, at, ".jpg", lambda path: path.write_bytes(content))

    def evidence(self, event: Event) -> Callable[[], str]:
        """What stores it. Call it before `finish`."""
        evidence, at = event.evidence, self._clips[event.id].named_at
        assert evidence
        return lambda: self._folder.store(event.id, at, SUFFIX, lambda path: write_evidence(evidence, path))

    def finish(self, event: Event) -> Callable[[], str]:
        """End the clip, and return what stores it."""
        with self._lock:
            ended = self._clips.pop(event.id)
        (first, *others), at = ended.pictures, ended.named_at
        clip = [first, *(picture for picture in others if picture.at_s < event.times.end_s + LEAD_OUT_S)]

        def write_clip(path: Path) -> None:
            height, width, _ = first.rgb().shape
            with video_writer(path, (width, height), FPS, marked=True) as write:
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


@dataclass(frozen=True)
class _Clip:
    pictures: list[_Picture]
    until_s: float
    named_at: float
