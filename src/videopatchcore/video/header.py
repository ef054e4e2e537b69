"""What a container says about its picture stream, before any decoding."""

from dataclasses import dataclass, field

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition

from ..errors import InputError
from .frame import check_size

# FFmpeg makes timestamps up for these, at 25 a second.
UNTIMED = ("mpjpeg", "jpeg_pipe")


@dataclass(frozen=True)
class Header:
    fps: float
    duration_s: float | None
    tags: dict[str, str] = field(default_factory=dict)


def picture_stream(container: InputContainer, name: str) -> av.VideoStream:
    for stream in container.streams.video:
        if stream.codec_context is None or stream.disposition & Disposition.attached_pic:
            continue
        check_size(name, (stream.codec_context.width, stream.codec_context.height))
        return stream
    raise InputError(f"{name} holds no video stream.")


def has_timestamps(container: InputContainer) -> bool:
    return not Flags(container.format.flags) & Flags.no_timestamps and container.format.name not in UNTIMED


def stated_fps(container: InputContainer, stream: av.VideoStream) -> float:
    """0 if it states none."""
    if container.format.name in UNTIMED:
        return 0
    if not has_timestamps(container):
        return float(stream.codec_context.framerate or 0)
    # The average is the more exact, unless pauses in the recording have dragged it down.
    average, guessed = float(stream.average_rate or 0), float(stream.guessed_rate or 0)
    return guessed if average < 0.9 * guessed <= 120 else average or guessed


def stated_duration_s(container: InputContainer, stream: av.VideoStream) -> float | None:
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    duration, start = container.duration or 0, container.start_time or 0
    # Matroska states where its clock ends, and not how long it has run.
    if "matroska" in container.format.name and start < duration:
        duration -= start
    return duration / av.time_base or None
