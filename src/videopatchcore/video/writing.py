"""Encoding pictures as a video file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from .frame import Size

TICK = Fraction(1, 90_000)
TAG = "Marked by videopatchcore"


# Container, codec, pixel format and options.
QUALITIES = {
    "preview": ("mp4", "libx264", "yuv420p", {"preset": "ultrafast", "crf": "24"}),
    "high": ("mp4", "libx264", "yuv420p", {"preset": "ultrafast", "crf": "18"}),
    "lossless": ("nut", "utvideo", "gbrp", {}),
}

Write = Callable[[np.ndarray | av.VideoFrame, float], None]


@contextmanager
def video_writer(
    path: Path, size: Size, fps: float, quality: str = "preview", pixel_aspect: float = 1, *, marked: bool = False
) -> Iterator[Write]:
    """Yield a function that appends an RGB picture at a time. Browsers play the lossy kinds.

    A video that is `marked` says that it has been drawn on.
    """
    kind, codec, layout, options = QUALITIES[quality]
    with av.open(f"file:{path.absolute()}", "w", format=kind) as container:
        if marked:
            container.metadata["comment"] = TAG
        stream = container.add_stream(codec, Fraction(fps).limit_denominator(1001), dict(options))
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        encoder.pix_fmt = layout
        encoder.width, encoder.height = (side + side % 2 * (layout == "yuv420p") for side in size)
        encoder.time_base = TICK
        encoder.sample_aspect_ratio = Fraction(pixel_aspect).limit_denominator(1000)
        last = -1

        def write(picture: np.ndarray | av.VideoFrame, time_s: float) -> None:
            nonlocal last
            image = av.VideoFrame.from_ndarray(picture, "rgb24") if isinstance(picture, np.ndarray) else picture
            image.time_base = TICK
            image.pts = last = max(last + 1, round(time_s / TICK))
            container.mux(stream.encode(image))

        yield write
        container.mux(stream.encode())
