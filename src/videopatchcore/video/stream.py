"""A network stream or a local camera."""

import hashlib
import itertools
import os
import re
import secrets
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from datetime import tzinfo

import av

from ..errors import UsageError
from .connection import PORTS, connect
from .credentials import Address, is_url
from .decoding import Decoder
from .frame import Frame
from .inputs import DEFAULT_FPS, Footage, find_videos
from .pace import Pace
from .segment import NOT_RECORDED, Gap, Segment
from .source import OnGap, Video, ignore_gap

# A URL that gives one picture is asked this often.
POLL_S = 0.25
STILLS = ("mjpeg", "png")
KEY_FRAME = 'Waiting for a key frame. If that takes long, switch off the camera\'s "smart" codec.'


def find_sources(
    footage: Footage, fps: float | None, default_fps: float = DEFAULT_FPS, zone: tzinfo | None = None
) -> tuple[list[Stream], list[Video], dict[str, str]]:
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
        self.identity = hashlib.sha256(os.fsencode(self._address.url)).hexdigest()  # cameras can share a name
        self.has_an_end = False  # it has turned out to be a file behind a URL
        self._fps = fps
        if not is_url(self._address.url) and not re.fullmatch(r"camera:[^@]+|/dev/[^@]+|\d+", self._address.url):
            # It could be a mistyped URL with a password, so it is not shown.
            raise UsageError("A source is neither a URL nor a camera: look for stray quotes or a missing rtsp://.")
        if is_url(self.name) and self.name.partition(":")[0].lower() not in PORTS:
            raise UsageError(f"{self.name} is not a kind of stream that can be read: use {', '.join(PORTS)}.")

    def frames(
        self, on_gap: OnGap = ignore_gap, on_wait: Callable[[str], None] = lambda reason: None
    ) -> Generator[Frame]:
        """One connection's frames, with times from 0. They end when it does."""
        segment = Segment(self.name, secrets.token_hex(8), zone=self._zone)
        # How long after its timestamp each recent frame arrived. The least is the wall clock at time 0.
        arrivals: deque[float] = deque(maxlen=256)
        for frame in self._received(on_gap, lambda: on_wait(KEY_FRAME)):
            arrivals.append(time.time() - frame.time_s)
            if (start := min(arrivals)) != segment.start:
                segment = replace(segment, start=start)
            yield replace(frame, segment=segment)

    def _received(self, on_gap: OnGap, on_wait: Callable[[], None]) -> Iterator[Frame]:
        with connect(self._address) as container:
            started, decoder = time.monotonic(), Decoder(container, self.name, self._fps, live=True)
            frames: Iterator[Frame] = decoder.frames(on_gap, on_wait=on_wait)
            if decoder.codec in STILLS:
                firsts = list(itertools.islice(frames, 2))
                frames = itertools.chain(firsts, frames) if len(firsts) > 1 else self._polled(firsts[0], on_gap)
            # Files and playlists behind a URL arrive in bursts, so they are played at their own speed.
            self.has_an_end = (container.duration or 0) > av.time_base
            bursty = self.has_an_end or container.format.name == "hls"
            for frame in frames:
                if bursty:
                    time.sleep(max(0.0, min(1.0, started + frame.time_s - time.monotonic())))
                yield frame

    def _polled(self, first: Frame, on_gap: OnGap) -> Iterator[Frame]:
        """Timed by their arrival."""
        started, pace, last = time.monotonic(), Pace(1 / POLL_S), replace(first, duration_s=POLL_S)
        yield last
        for index in itertools.count(1):
            time.sleep(POLL_S - (time.monotonic() - started) % POLL_S)
            with connect(self._address) as container:
                frame = next(Decoder(container, self.name, self._fps, live=True).frames(on_gap))
            time_s = time.monotonic() - started
            if is_late := pace.is_pause(time_s - last.time_s):
                on_gap(Gap(self.name, last.time_s + last.duration_s, time_s, NOT_RECORDED))
            pace.add(time_s - last.time_s)
            yield (last := replace(frame, index=index, time_s=time_s, duration_s=pace.step_s, resumed=is_late))
