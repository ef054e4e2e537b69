"""Encoding pictures as a video file."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Protocol

import av
import numpy as np

from .frame import Size

TICK = Fraction(1, 90_000)


class Write(Protocol):
    def __call__(self, picture: np.ndarray, time_s: float) -> None: ...


@contextmanager
def video_writer(path: Path, size: Size, fps: float, *, lossless: bool = False) -> Iterator[Write]:
    """Yield a function that appends an RGB picture. Lossy files are H.264 that browsers play."""
    with av.open(f"file:{path.absolute()}", "w", format="nut" if lossless else "mp4") as container:
        rate = Fraction(fps).limit_denominator(1001)
        stream = container.add_stream("utvideo" if lossless else "libx264", rate)
        assert isinstance(stream, av.VideoStream)
        if lossless:
            stream.pix_fmt, (stream.width, stream.height) = "gbrp", size
        else:
            stream.pix_fmt, (stream.width, stream.height) = "yuv420p", (side + side % 2 for side in size)
            stream.options = {"preset": "ultrafast", "crf": "24"}
        stream.codec_context.time_base = TICK
        last = -1

        def write(picture: np.ndarray, time_s: float) -> None:
            nonlocal last
            image = av.VideoFrame.from_ndarray(picture, "rgb24")
            image.time_base = TICK
            image.pts = last = max(last + 1, round(time_s / TICK))
            container.mux(stream.encode(image))

        yield write
        container.mux(stream.encode())
