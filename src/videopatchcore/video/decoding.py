"""From an open container to frames whose times can be trusted."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

import av
from av.container import InputContainer
from av.format import Flags

from ..errors import InputError
from .frame import MAX_PIXELS, Display, Frame
from .header import Header, has_timestamps, picture_stream, stated_duration_s, stated_fps
from .pace import LONGEST_PAUSE_S, Pace
from .pictures import Pictures
from .segment import NOT_RECORDED, Gap, Segment
from .source import OnGap

# The durations that others state are often a little long.
EXACT = ("avi", "matroska", "mov", "mpegts")
WORTH_THREADS = 500_000  # pixels


class Decoder:
    """Reads one container's picture stream. `name` is what errors and gaps call it.

    `fps` is for a stream that states no rate. With `force_fps`, it is for any that has no timestamps.
    """

    def __init__(
        self, container: InputContainer, name: str, fps: float, *, force_fps: bool = False, live: bool = False
    ) -> None:
        self._container = container
        self._segment = Segment(name)
        self._name = name
        self._live = live
        self._stream = picture_stream(container, name)
        _configure(self._stream, live=live)
        self.codec = self._stream.codec_context.name
        self._timed = has_timestamps(container)
        # Where timestamps may restart, a time cannot be found without reading up to it.
        self._may_jump = live or bool(Flags(container.format.flags) & Flags.ts_discont)
        self.seekable = self._timed and not self._may_jump
        # AVI has one packet for each step of its clock, and no presentation times.
        self._is_avi = container.format.name == "avi"
        self.counts_by_time = self.seekable and not self._is_avi
        tick = self._stream.time_base
        self._tick = (tick.numerator, tick.denominator) if tick else (0, 1)  # in seconds
        if self._timed or not force_fps:
            fps = stated_fps(container, self._stream) or fps
        self.header = Header(fps, stated_duration_s(container, self._stream), dict(container.metadata))
        self._pace = Pace(fps)
        self._origin: float | None = None  # the timestamp of time 0
        self._last: Frame | None = None
        self._jumped = False

    def count_packets(self, before_s: float = math.inf) -> int:
        """That is the number of frames, unless some are stored as two fields. It uses the container up."""
        count, first = 0, math.inf
        with suppress(av.FFmpegError, IndexError):
            for packet in self._container.demux(self._stream):
                if packet.size and not packet.is_discard:
                    time_s = (packet.pts or 0) * self._time_base
                    first = min(first, time_s)
                    count += time_s - first < before_s - 1e-6
                    if time_s - first > before_s + 16 * LONGEST_PAUSE_S:  # no frame is reordered that far
                        break
        return count

    def frames(
        self, on_gap: OnGap, from_s: float | None = None, on_wait: Callable[[], None] = lambda: None
    ) -> Iterator[Frame]:
        """Once a frame has been read, it can be called again to go on from the key frame before `from_s`."""
        sought = from_s is not None
        if from_s is not None:
            assert self._origin is not None and self._stream.time_base
            self._container.seek(int((self._origin + from_s) / self._time_base), stream=self._stream)
        pictures = Pictures(self._container, self._stream, live=self._live, on_wait=on_wait)
        lost, healing = 0, False
        for image in pictures:
            if image is None:
                lost += 1
                continue
            if self._last is None:
                frame = self._first(image, lost, pictures.before_key, on_gap)
            elif sought:
                frame = self._landed(image, self._last)
            else:
                frame = self._next(image, self._last, lost, healing, on_gap)
            self._last = frame
            lost, healing, sought = 0, lost > 0 and frame.resumed, False
            yield frame

        if self._last is None:
            raise InputError(f"{self._name} holds no frame that can be decoded.")
        if not self._live:
            self._report_missing_end(self._last, lost, on_gap)

    def _first(self, image: av.VideoFrame, lost: int, before_key: list[int | None], on_gap: OnGap) -> Frame:
        """Time counts from the start of a file, even if nothing there can be decoded."""
        if self._live:
            time_s = 0.0  # a stream is joined wherever it happens to be
        elif before_key:
            time_s = self._lead_s(image, before_key)
        else:
            time_s = lost * self._pace.step_s
        if time_s:
            on_gap(Gap(self._name, 0.0, time_s, "before the first key frame" if before_key else "damaged"))
        if (stamp := self._timestamp(image)) is not None:
            self._origin = stamp - time_s
        display = Display.of(image, float(self._stream.sample_aspect_ratio or 1))
        index = round(time_s / self._pace.stated_s)
        frame = Frame(image, self._segment, index, time_s, self._pace.step_s, time_s > 0, display)
        try:
            frame.rgb((16, 16))
        except MemoryError:
            raise
        except av.FFmpegError as error:
            raise InputError(f"{self._name} is in a colour format that cannot be converted.") from error
        return frame

    def _lead_s(self, image: av.VideoFrame, before_key: list[int | None]) -> float:
        """By the timestamps of the packets before the key frame if they make sense, or else by their number."""
        known = [pts * self._time_base for pts in before_key if pts is not None]
        if known and (stamp := self._timestamp(image)) is not None and not self._is_avi:
            lead_s = stamp - min(known)
            if 0 < lead_s < len(before_key) * LONGEST_PAUSE_S:
                return lead_s
        return len(before_key) * self._pace.step_s

    def _landed(self, image: av.VideoFrame, last: Frame) -> Frame:
        """The first frame after a seek."""
        stamp = self._timestamp(image)
        time_s = self._seen_until_s(last) if stamp is None or self._origin is None else stamp - self._origin
        index = round(time_s / self._pace.stated_s)
        return Frame(image, self._segment, index, time_s, self._pace.step_s, True, last.display)

    def _next(self, image: av.VideoFrame, last: Frame, lost: int, healing: bool, on_gap: OnGap) -> Frame:
        step_s, seen_until_s = self._pace.step_s, self._seen_until_s(last)
        time_s, jump_s = self._time_of(image, last, lost)
        # Just after damage, a decoder can leave pictures out without a word.
        damaged = lost > 0 or (healing and time_s > seen_until_s + step_s / 2)
        unseen = (damaged or self._pace.is_pause(time_s - last.time_s)) and time_s > seen_until_s
        if unseen:
            on_gap(Gap(self._name, seen_until_s, time_s, "damaged" if damaged else NOT_RECORDED))
        if jump_s > 0:
            on_gap(
                Gap(self._name, time_s, time_s, f"the clock jumps {jump_s:.0f} s ahead, so footage may be missing")
            )

        # Where the clock jumped, frames may be missing, and motion across them would look fast.
        resumed = unseen or jump_s != 0
        if not resumed:
            self._pace.add(time_s - last.time_s)
        index = last.index + (max(1, round((time_s - last.time_s) / step_s)) if damaged else 1)
        return Frame(image, self._segment, index, time_s, self._pace.step_s, resumed, last.display)

    def _time_of(self, image: av.VideoFrame, last: Frame, lost: int) -> tuple[float, float]:
        """The picture's time, and by how much the timestamps jumped, which is taken out of it."""
        step_s = self._pace.step_s
        expected_s = self._seen_until_s(last) + lost * step_s
        if (stamp := self._timestamp(image)) is None:
            return expected_s, 0
        if self._origin is None:
            self._origin = stamp - expected_s
        time_s = stamp - self._origin
        drift_s = time_s - expected_s
        if time_s < last.time_s - step_s / 2 or (self._may_jump and not lost and drift_s > LONGEST_PAUSE_S):
            self._origin += drift_s
            self._jumped = True
            return expected_s, drift_s
        return (time_s if time_s > last.time_s else last.time_s + step_s / 16), 0

    def _timestamp(self, image: av.VideoFrame) -> float | None:
        if not self._timed:
            return time.monotonic() if self._live else None
        # AVI stores no presentation times, and the guessed ones are out of order around B-frames.
        ticks, (numerator, denominator) = image.dts if self._is_avi else image.pts, self._tick
        return None if ticks is None or not numerator else ticks * numerator / denominator

    def _report_missing_end(self, last: Frame, lost: int, on_gap: OnGap) -> None:
        missing_s = max(self._missing_s(last, damaged=lost > 0), lost * self._pace.step_s)
        if missing_s:
            start_s = self._seen_until_s(last)
            on_gap(Gap(self._name, start_s, start_s + missing_s, "damaged" if lost else "the file ends early"))

    def _missing_s(self, last: Frame, *, damaged: bool) -> float:
        """How much more the file promised than it held."""
        stream, kind = self._stream, self._container.format.name
        promised_s = self.header.duration_s or 0
        if kind == "avi":
            # FFmpeg shortens the duration of a file that was cut. In a whole one, a larger count is a mistake.
            promised_s = stream.frames * self._time_base if (stream.duration or 0) < stream.frames else 0
        elif not self._timed or self._jumped or (self._may_jump and not damaged):
            return 0
        # The file's clock may start before its first picture.
        late_s = max(0, (self._origin or 0) - (stream.start_time or 0) * self._time_base)
        missing_s = promised_s - self._seen_until_s(last) - late_s
        # Without a duration of its own, the picture has that of the longest stream.
        exact = kind.startswith(EXACT) and (stream.duration or len(self._container.streams) == 1)
        last_s = (last.image.duration or 0) * self._time_base
        slack_s = max(3 * self._pace.step_s, last_s) if exact else LONGEST_PAUSE_S
        return missing_s if missing_s > slack_s else 0

    def _seen_until_s(self, last: Frame) -> float:
        return last.time_s + self._pace.step_s

    @property
    def _time_base(self) -> float:
        return float(self._stream.time_base or 0)


def _configure(stream: av.VideoStream, *, live: bool) -> None:
    codec = stream.codec_context
    if codec.width * codec.height < WORTH_THREADS or (live and codec.name == "h264"):
        codec.thread_count = 1
    else:
        # Threads that work on whole frames hold several back. With those for slices, H.264 would not report damage.
        codec.thread_type = "SLICE" if live else "AUTO"
    codec.options = {"max_pixels": str(MAX_PIXELS)}
    if codec.name == "hevc":
        # Unlike the others, this decoder does not mark the pictures that it had to patch up.
        codec.options["err_detect"] = "explode"
