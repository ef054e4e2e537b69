"""A video file."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import av
from av.container import InputContainer

from ..errors import InputError, needing_memory
from .decoding import Decoder
from .frame import Frame
from .header import Header
from .segment import Gap
from .source import EVERYTHING, OnGap, Stretch, Video, fingerprint_files, ignore_gap
from .writing import video_writer

# Nearer than this, reading on is cheaper than going back to a key frame.
SEEK_BEYOND_S = 10.0
OPTIONS = {
    # With the prefix "file:", these keep a name, or a playlist inside the file, from being a URL or a pattern.
    "protocol_whitelist": "file",
    "pattern_type": "none",
    # Where two MPEG-TS recordings were joined, the picture may go on under another number.
    "merge_pmt_versions": "1",
    # A playlist that is still being written is not waited for.
    "m3u8_hold_counters": "2",
}


class VideoFile:
    def __init__(self, name: str, fps: float, path: Path | None = None, *, force_fps: bool = False) -> None:
        """`path` is for a temporary copy of footage that has no place of its own. See `Decoder` for the rates."""
        self.name = name
        self._file = path or Path(name)
        self.path = None if path else self._file
        self._fps = fps
        self._force_fps = force_fps

    def header(self) -> Header:
        return self._header

    @cached_property
    def _header(self) -> Header:
        with self._open() as decoder:
            return decoder.header

    def stored_frames(self) -> int:
        with self._open() as decoder:
            return decoder.count_packets()

    def renumbered(self, frames: Iterator[Frame]) -> Iterator[Frame]:
        """After a seek, frames are numbered by their time, which is wrong where the rate varies."""
        shift = None
        for frame in frames:
            if shift is None:
                with self._open() as decoder:
                    shift = decoder.count_packets(frame.time_s) - frame.index if decoder.counts_by_time else 0
            yield replace(frame, index=frame.index + shift)

    def fingerprint(self) -> str:
        return self._fingerprint

    @cached_property
    def _fingerprint(self) -> str:
        return fingerprint_files([self._file])

    def frames(self, stretches: Sequence[Stretch] = EVERYTHING, on_gap: OnGap = ignore_gap) -> Iterator[Frame]:
        def report(gap: Gap) -> None:
            if any(gap.start_s < end_s and start_s < gap.end_s for start_s, end_s in stretches):
                on_gap(gap)

        with self._open() as decoder:
            frames = decoder.frames(report)
            frame = next(frames, None)
            skipped = False
            for start_s, end_s in stretches:
                if frame and decoder.seekable and start_s - frame.time_s > SEEK_BEYOND_S:
                    frames = decoder.frames(report, start_s)
                    frame = next(frames, None)
                if frame is None:
                    return
                for frame in itertools.chain([frame], frames):  # noqa: B020
                    if frame.time_s + 1e-6 >= end_s:
                        break
                    if frame.time_s + 1e-6 < start_s:
                        skipped = True
                        continue
                    yield frame.after_gap() if skipped else frame
                    skipped = False
                else:
                    return

    @contextmanager
    def _open(self) -> Iterator[Decoder]:
        with needing_memory(self.name), self._container() as container:
            if container.format.name in ("hls", "dash") and not container.duration:
                raise InputError(
                    f"{self.name} is a playlist without an end: add the line #EXT-X-ENDLIST, or join its files."
                )
            yield Decoder(container, self.name, self._fps, force_fps=self._force_fps)

    def _container(self) -> InputContainer:
        if self._file.is_fifo():
            raise InputError(f"{self.name} is a pipe, and footage must be read more than once: save it to a file.")
        try:
            return av.open(f"file:{self._file.absolute()}", container_options=OPTIONS)
        except MemoryError:
            raise
        except OSError as error:
            raise InputError(f"Cannot read {self.name}: {error.strerror}.") from error
        except av.FFmpegError as error:
            empty = self._file.stat().st_size == 0
            raise InputError(f"{self.name} is {'empty' if empty else 'not a readable video'}.") from error


def spool(video: Video, path: Path) -> VideoFile:
    """A lossless copy that can be read many times."""
    frames = video.frames()
    first = next(frames)
    with video_writer(path, first.size, 1 / first.duration_s, "lossless") as write:
        for frame in itertools.chain([first], frames):
            write(frame.rgb(first.size), frame.time_s)
    return VideoFile(video.name, 1 / first.duration_s, path)
