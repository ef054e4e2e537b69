"""From an open container to frames whose times can be trusted."""

import itertools
import statistics
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition

from ..errors import InputError
from .frame import MAX_PIXELS, Frame, Gap, check_size
from .packets import LONGEST_PAUSE_S
from .pictures import Pictures
from .source import OnGap

# FFmpeg makes timestamps up for these, at 25 a second.
UNTIMED = ("mpjpeg", "jpeg_pipe")
# The durations that others state are often a little long.
EXACT = ("avi", "matroska", "mov", "mpegts")


class Decoder:
    """Reads one container's picture stream. `name` is what errors and gaps call it."""

    def __init__(self, container: InputContainer, name: str, fps: float, *, live: bool = False) -> None:
        self._container = container
        self._name = name
        self._stream = _picture_stream(container, name)
        # Threads that work on whole frames hold several back.
        self._stream.codec_context.thread_type = "SLICE" if live else "AUTO"
        flags = Flags(container.format.flags)
        self._timed = not flags & Flags.no_timestamps and container.format.name not in UNTIMED
        self._by_arrival = live and not self._timed
        # Where timestamps may restart, a time cannot be found without reading up to it.
        self._may_jump = live or bool(flags & Flags.ts_discont)
        self.seekable = self._timed and not self._may_jump
        self._nominal_step = self._step = 1 / ((self._timed and _nominal_rate(self._stream)) or fps)
        self._intervals: deque[float] = deque(maxlen=15)
        self._live = live
        self._origin: float | None = None
        self._last: Frame | None = None
        self._sought = self._jumped = False

    @property
    def duration_s(self) -> float | None:
        if self._stream.duration and self._stream.time_base:
            return float(self._stream.duration * self._stream.time_base)
        duration, start = self._container.duration or 0, self._container.start_time or 0
        # Matroska states where its clock ends, and not how long it has run.
        if "matroska" in self._container.format.name and start < duration:
            duration -= start
        return duration / av.time_base or None

    def count_packets(self) -> int:
        """From the first key frame on. It uses the container up.

        That is the number of frames, unless some are damaged or stored as two fields.
        """
        count = 0
        with suppress(av.FFmpegError, IndexError):
            for packet in itertools.dropwhile(lambda p: not p.is_keyframe, self._container.demux(self._stream)):
                count += bool(packet.size) and not packet.is_discard
        return count

    def seek(self, time_s: float) -> None:
        """Go to the key frame before `time_s`. Call `frames` again afterwards."""
        assert self._origin is not None and self._stream.time_base
        self._container.seek(int((self._origin + time_s) / self._stream.time_base), stream=self._stream)
        self._sought = True

    def frames(self, on_gap: OnGap) -> Iterator[Frame]:
        pixel_aspect = float(self._stream.sample_aspect_ratio or 1)
        lost, healing = 0, False
        for image in Pictures(self._container, self._stream, live=self._live):
            if image is None:
                lost += 1
                continue
            last = self._last
            if last is None and self._live:
                lost = 0  # a stream is joined wherever it happens to be
            origin = self._origin
            time_s = self._time_of(image, lost)
            # Just after damage, a decoder can leave pictures out without a word.
            hole = healing and not lost and time_s > self._seen_until() + self._step / 2
            # Where the clock jumped, frames may be missing, and motion across them would look fast.
            resumed = self._sought or origin not in (None, self._origin)
            if last is None or self._sought:
                index = round(time_s / self._nominal_step)
            elif lost or hole:
                index = last.index + max(1, round((time_s - last.time_s) / self._step))
            else:
                index = last.index + 1
            paused = last is not None and time_s - last.time_s > max(LONGEST_PAUSE_S, 3 * self._step)
            if not self._sought and (lost or hole or paused) and time_s > self._seen_until():
                on_gap(Gap(self._name, self._seen_until(), time_s, "damaged" if lost or hole else "not recorded"))
                resumed = True
            if origin is not None and self._origin is not None and self._origin > origin:
                reason = f"the clock jumps {self._origin - origin:.0f} s ahead, so footage may be missing"
                on_gap(Gap(self._name, time_s, time_s, reason))
            if last and not resumed:
                self._follow_rate(time_s - last.time_s)
            self._last = Frame(image, index, time_s, self._step, resumed, pixel_aspect)
            if last is None:
                self._check_convertible(self._last)
            lost, healing, self._sought = 0, lost > 0, False
            yield self._last

        if self._last is None:
            raise InputError(f"{self._name} holds no frame that can be decoded.")
        missing_s = self._missing_s(self._last.image, damaged=lost > 0)
        if (lost or missing_s) and not self._live:
            end_s = self._seen_until() + max(missing_s, lost * self._step)
            on_gap(Gap(self._name, self._seen_until(), end_s, "damaged" if lost else "the file ends early"))

    def _missing_s(self, last: av.VideoFrame, *, damaged: bool) -> float:
        """How much more the file promised than it held."""
        stream, time_base = self._stream, float(self._stream.time_base or 0)
        promised_s = self.duration_s or 0
        if self._container.format.name == "avi":
            # FFmpeg shortens the duration of a file that was cut. In a whole one, a larger count is a mistake.
            promised_s = stream.frames * time_base if (stream.duration or 0) < stream.frames else 0
        elif not self._timed or self._jumped or (self._may_jump and not damaged):
            return 0
        # Our clock starts at the first picture that can be decoded, and the file's may start earlier.
        missing_s = (
            promised_s - self._seen_until() - max(0, (self._origin or 0) - (stream.start_time or 0) * time_base)
        )
        # Without a duration of its own, the picture has that of the longest stream.
        exact = self._container.format.name.startswith(EXACT) and (
            stream.duration or len(self._container.streams) == 1
        )
        slack_s = max(3 * self._step, (last.duration or 0) * time_base) if exact else LONGEST_PAUSE_S
        return missing_s if missing_s > slack_s else 0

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
        backwards = time_s < self._last.time_s - self._step / 2
        if backwards or (self._may_jump and not lost and drift > LONGEST_PAUSE_S):
            self._origin += drift
            self._jumped = True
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
        check_size(name, (stream.codec_context.width, stream.codec_context.height))
        stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
        if stream.codec_context.name == "hevc":
            # Unlike the others, this decoder does not mark the pictures that it had to patch up.
            stream.codec_context.options["err_detect"] = "explode"
        return stream
    raise InputError(f"{name} holds no video stream.")
