"""The first half of the engine, which fitting, learning and scoring share: a video to observations."""

import logging
from collections.abc import Generator, Iterator, Sequence

from ..errors import InputError
from ..extractors.patches import Extractor, Observation
from ..video.clips import cut_clips
from ..video.frame import Frame, Gap
from ..video.source import EVERYTHING, OnGap, Stretch, Video
from .state import View

log = logging.getLogger("videopatchcore")

ASPECT_TOLERANCE = 0.05


def observe(
    video: Video, extractor: Extractor, view: View, on_gap: OnGap, stretches: Sequence[Stretch] = EVERYTHING
) -> Generator[Observation, None, None]:
    def frames() -> Iterator[Frame]:
        for frame in video.frames(stretches, on_gap):
            check_aspect(video.name, frame, view)
            yield frame

    return extractor.observe(cut_clips(frames(), extractor.shape), video)


def warn_of_gap(gap: Gap) -> None:
    log.warning("%s: %.1f s to %.1f s was not seen (%s).", gap.video, gap.start_s, gap.end_s, gap.reason)


def check_aspect(name: str, frame: Frame | View, view: View) -> None:
    if abs(frame.aspect / view.aspect - 1) > ASPECT_TOLERANCE:
        raise InputError(
            f"{name} is {frame.size[0]} x {frame.size[1]} (shown at {frame.aspect:.2f}:1), but the model's "
            f"footage is {view.size[0]} x {view.size[1]} ({view.aspect:.2f}:1): it cannot be the same view."
        )
