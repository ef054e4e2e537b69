"""From an open container to frames whose times can be trusted."""

import math
import statistics
import time
from collections import deque
from collections.abc import Iterator

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition

from ..errors import InputError
from .frame import MAX_PIXELS, Frame, Gap
from .source import OnGap

# A longer pause between frames is a hole in the recording, or a clock that jumped.
LONGEST_PAUSE_S = 2.5
LIVE_PATIENCE_S = 8.0
# FFmpeg makes timestamps up for these, at 25 a second.
UNTIMED = ("mpjpeg", "jpeg_pipe")


class Decoder:
    """Reads one container's picture stream. `name` is what errors and gaps call it."""

    def __init__(self, container: InputContainer, name: str, fps: float, *, live: bool = False) -> None:
        self._container = container
        self._name = name
        self._stream = _picture_stream(container, name)
        # Threads that work on whole frames hold several back.
        self._stream.thread_type = "SLICE" if live else "AUTO"
        flags = Flags(container.format.flags)
        self._timed = not flags & Flags.no_timestamps and container.format.name not in UNTIMED
        self._by_arrival = live and not self._timed
        # Where timestamps may restart, a time cannot be found without reading up to it.
        self._may_jump = live or bool(flags & Flags.ts_discont)
        self.seekable = self._timed and not self._may_jump
        self._nominal_step = self._step = 1 / ((self._timed and _nominal_rate(self._stream)) or fps)
        self._intervals: deque[float] = deque(maxlen=15)
        self._patience_s = LIVE_PATIENCE_S if live else math.inf
        self._origin: float | None = None
        self._last: Frame | None = None
        self._sought = False

    @property
    def duration_s(self) -> float | None:
        if self._stream.duration and self._stream.time_base:
            return float(self._stream.duration * self._stream.time_base)
        return self._container.duration / av.time_base if self._container.duration else None

    def seek(self, time_s: float) -> None:
        """Go to the key frame before `time_s`. Call `frames` again afterwards."""
        assert self._origin is not None and self._stream.time_base
        self._container.seek(int((self._origin + time_s) / self._stream.time_base), stream=self._stream)
        self._sought = True

    def frames(self, on_gap: OnGap) -> Iterator[Frame]:
        pixel_aspect = float(self._stream.sample_aspect_ratio or 1)
        lost = 0
        for image in self._images():
            # After damage, pictures are built on a broken one until the next key frame.
            if image is None or image.is_corrupt or (lost and not image.key_frame):
                lost += 1
                continue
            last = self._last
            origin = self._origin
            time_s = self._time_of(image, lost)
            # Where the clock jumped, frames may be missing, and motion across them would look fast.
            resumed = self._sought or origin not in (None, self._origin)
            if last is None or self._sought:
                index = round(time_s / self._nominal_step)
            elif lost:
                index = last.index + max(1, round((time_s - last.time_s) / self._step))
            else:
                index = last.index + 1
            paused = last is not None and time_s - last.time_s > max(LONGEST_PAUSE_S, 3 * self._step)
            if not self._sought and (lost or paused) and time_s > self._seen_until():
                on_gap(Gap(self._name, self._seen_until(), time_s, "damaged" if lost else "not recorded"))
                resumed = True
            if origin is not None and self._origin is not None and self._origin > origin:
                reason = f"the clock jumps {self._origin - origin:.0f} s ahead, so footage may be missing"
                on_gap(Gap(self._name, time_s, time_s, reason))
            if last and not resumed:
                self._follow_rate(time_s - last.time_s)
            self._last = Frame(image, index, time_s, self._step, resumed, pixel_aspect)
            if last is None:
                self._check_convertible(self._last)
            lost, self._sought = 0, False
            yield self._last

        if self._last is None:
            raise InputError(f"{self._name} holds no frame that can be decoded.")
        missing_s = (self.duration_s or 0) - self._seen_until() if self.seekable else 0
        if lost or missing_s > LONGEST_PAUSE_S:
            end_s = self._seen_until() + max(missing_s, lost * self._step)
            on_gap(Gap(self._name, self._seen_until(), end_s, "damaged" if lost else "the file ends early"))

    def _check_convertible(self, frame: Frame) -> None:
        try:
            frame.rgb((16, 16))
        except av.FFmpegError as error:
            raise InputError(f"{self._name} is in a colour format that cannot be converted.") from error

    def _follow_rate(self, interval_s: float) -> None:
        """Headers can be wrong, and rates can change."""
        self._intervals.append(interval_s)
        if len(self._intervals) >= 3:
            usual = statistics.median(self._intervals)
            self._step = self._nominal_step if abs(usual / self._nominal_step - 1) < 0.1 else max(usual, 1e-3)

    def _seen_until(self) -> float:
        return self._last.time_s + self._step if self._last else 0.0

    def _images(self) -> Iterator[av.VideoFrame | None]:
        """Each picture, and None for each packet that failed."""
        deadline = time.monotonic() + self._patience_s
        try:
            # Sound keeps a connection from timing out, so its packets are a chance to look at the clock.
            for packet in self._container.demux():
                if time.monotonic() > deadline:
                    return
                if packet.stream.index != self._stream.index:
                    continue
                try:
                    for image in self._stream.decode(packet):
                        yield image
                        deadline = time.monotonic() + self._patience_s
                except av.FFmpegError:
                    yield None
        except (av.FFmpegError, IndexError):  # the second if damage makes a stream appear midway
            yield None

    def _time_of(self, image: av.VideoFrame, lost: int) -> float:
        expected = self._seen_until() + lost * self._step
        # AVI stores no presentation times, and the guessed ones are out of order around B-frames.
        ticks = image.dts if self._container.format.name == "avi" else image.pts
        if self._by_arrival:
            stamp = time.monotonic()
        elif ticks is None or not self._timed or not self._stream.time_base:
            return expected
        else:
            stamp = float(ticks * self._stream.time_base)
        if self._origin is None:
            self._origin = stamp - expected
        time_s = stamp - self._origin
        if self._last is None or self._sought:
            return time_s
        drift = time_s - expected
        if drift < -1.5 * self._step or (self._may_jump and not lost and drift > LONGEST_PAUSE_S):
            self._origin += drift
            return expected
        return time_s if time_s > self._last.time_s else self._last.time_s + self._step / 16


def _nominal_rate(stream: av.VideoStream) -> float:
    """The average is the more exact, unless pauses in the recording have dragged it down."""
    average, guessed = float(stream.average_rate or 0), float(stream.guessed_rate or 0)
    return guessed if average < 0.9 * guessed <= 120 else average or guessed


def _picture_stream(container: InputContainer, name: str) -> av.VideoStream:
    for stream in container.streams.video:
        if stream.codec_context is None or stream.disposition & Disposition.attached_pic:
            continue
        if stream.width * stream.height > MAX_PIXELS:
            raise InputError(f"{name}: a picture of {stream.width} x {stream.height} is above 8192 x 8192.")
        stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
        if stream.codec_context.name == "hevc":
            # Unlike the others, this decoder does not mark the pictures that it had to patch up.
            stream.codec_context.options["err_detect"] = "explode"
        return stream
    raise InputError(f"{name} holds no video stream.")
