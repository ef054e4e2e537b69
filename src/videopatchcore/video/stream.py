"""A network stream or a local camera."""

import itertools
import logging
import os
import re
import secrets
import sys
import time
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import tzinfo
from pathlib import Path

import av
from av.container import InputContainer

from ..errors import InputError, UsageError
from ..progress import Advance
from .container import open_container
from .credentials import Address, is_url
from .decoding import Decoder
from .file import VideoFile
from .frame import Frame
from .inputs import DEFAULT_FPS, Footage, find_videos
from .segment import Segment
from .source import OnGap, Video, ignore_gap
from .writing import video_writer

log = logging.getLogger("videopatchcore")

SCHEMES = ("rtsp", "rtsps", "http", "https", "rtmp", "rtmps")
OPEN_TIMEOUT_S = 10.0
READ_TIMEOUT_S = 5.0

# For each system: FFmpeg's device, and its name for the camera with a given number or name.
_DEVICES = {"darwin": ("avfoundation", "{}"), "win32": ("dshow", "video={}"), "linux": ("v4l2", "/dev/video{}")}


def find_sources(
    footage: Footage, fps: float | None, default_fps: float = DEFAULT_FPS, zone: tzinfo | None = None
) -> tuple[list["Stream"], list[Video], dict[str, str]]:
    """As `find_videos`, where names may also be those of streams."""
    names = [footage] if isinstance(footage, str) else footage if isinstance(footage, list | tuple) else []
    if streams := [Stream(name, fps or default_fps, zone) for name in names if _is_live(name)]:
        footage = [name for name in names if not _is_live(name)]
        if not footage:
            return streams, [], {}
    return streams, *find_videos(footage, fps, default_fps)


def _is_live(source: object) -> bool:
    if not isinstance(source, str) or os.path.isfile(source) or os.path.isdir(source):  # noqa: PTH112, PTH113
        return False
    return is_url(source) or bool(re.match(r"camera:|/dev/(video|v4l)|\$\{|\d+$", source))


class Stream:
    """`source` is a URL, `camera:NAME`, a camera's number or a device's path."""

    def __init__(self, source: str, fps: float, zone: tzinfo | None = None) -> None:
        self._zone = zone
        self._address = Address.of(source)
        self.name = self._address.shown
        self._fps = fps
        if not is_url(self._address.url) and not re.fullmatch(r"camera:[^@]+|/dev/[^@]+|\d+", self._address.url):
            # It could be a mistyped URL with a password, so it is not shown.
            raise UsageError("A source is neither a URL nor a camera: look for stray quotes or a missing rtsp://.")
        if is_url(self.name) and self.name.partition(":")[0].lower() not in SCHEMES:
            raise UsageError(f"{self.name} is not a kind of stream that can be read: use {', '.join(SCHEMES)}.")

    def frames(self, on_gap: OnGap = ignore_gap) -> Generator[Frame, None, None]:
        """One connection's frames, with times from 0. They end when it does."""
        with self._open() as container:
            # Files and playlists behind a URL arrive in bursts, so they are played at their own speed.
            bursty = bool(container.duration) or container.format.name == "hls"
            started, segment = time.monotonic(), Segment(self.name, secrets.token_hex(8), zone=self._zone)
            # How long after its timestamp each recent frame arrived. The least is the wall clock at time 0.
            arrivals: deque[float] = deque(maxlen=256)
            for frame in Decoder(container, self.name, self._fps, live=True).frames(on_gap):
                if bursty:
                    time.sleep(max(0.0, min(1.0, started + frame.time_s - time.monotonic())))
                arrivals.append(time.time() - frame.time_s)
                if (start := min(arrivals)) != segment.start:
                    segment = replace(segment, start=start)
                yield replace(frame, segment=segment)

    def record(self, path: Path, seconds: float, advance: Advance) -> VideoFile:
        with closing(self.frames()) as frames:
            first = last = next(frames)
            with video_writer(path, first.size, 1 / first.duration_s, "high", first.display.pixel_aspect) as write:
                for frame in itertools.takewhile(lambda f: f.time_s < seconds, itertools.chain([first], frames)):
                    write(
                        frame.rgb() if frame.display.turns or frame.display.mirrored else frame.image, frame.time_s
                    )
                    advance(frame.time_s - last.time_s)
                    last = frame
        if last.time_s < seconds - 2:
            log.warning("%s ended after %.0f s of the %.0f s that were asked for.", self.name, last.time_s, seconds)
        return VideoFile(self.name, self._fps, path)

    @contextmanager
    def _open(self) -> Iterator[InputContainer]:
        target, device = self._address.url, None
        # UDP loses packets, and FFmpeg would look at five seconds of footage before giving any.
        options = {"rtsp_transport": "tcp", "analyzeduration": "1000000"}
        # Cameras sign their own certificates, which FFmpeg refuses by default from version 9 on.
        options["tls_verify"] = "0"
        if not is_url(target):
            device, pattern = _DEVICES.get(sys.platform, _DEVICES["linux"])
            target = target if target.startswith("/dev/") else pattern.format(target.removeprefix("camera:"))
        reason = None
        try:
            timeouts = (OPEN_TIMEOUT_S, READ_TIMEOUT_S)
            container = open_container(target, format=device, options=options, timeout=timeouts)
        except (av.FFmpegError, ValueError) as error:
            reason = _reason(error)
        # Raised out here, because the original error quotes the password and must not be chained.
        if reason:
            raise InputError(f"Cannot open {self.name}: {reason}.")
        with container:
            yield container


def _reason(error: Exception) -> str:
    if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
        return "the user name or password was refused"
    if isinstance(error, av.ExitError):
        return "it does not answer"
    return getattr(error, "strerror", None) or "this system has no such input"
