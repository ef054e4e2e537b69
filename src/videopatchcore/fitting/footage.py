"""Finding what is wrong with the normal footage, before the long work."""

import logging
import statistics
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..backends.pool import Pool
from ..errors import InputError, needing_memory
from ..signals.camera import Camera
from ..signals.extractor import View
from ..signals.landmarks import SIZE
from ..signals.sampling import sample_clips
from ..video.clips import Clip, ClipShape
from ..video.file import spool
from ..video.mask import Mask
from ..video.source import Video

log = logging.getLogger("videopatchcore")

LEAST_FOOTAGE_S = 10.0
SAME_SHAPE = 0.05
COMPARED_VIEWS = 16


def rereadable(videos: Sequence[Video], folder: Path) -> list[Video]:
    """Sampling comes before the main pass, and arrays can be read only once."""
    return [video if video.path else spool(video, folder / f"{number}.nut") for number, video in enumerate(videos)]


def usable(videos: Sequence[Video], failed: dict[str, str], pool: Pool) -> tuple[list[Video], View]:
    """The others are added to `failed`. The commonest shape of picture is the view."""
    views: dict[str, tuple[Video, View]] = {}
    for video in videos:
        try:
            with needing_memory(video.name):
                frame = next(video.frames(), None)
            if frame is None:
                raise InputError(f"{video.name} holds no frames.")
        except InputError as error:
            failed[video.name] = str(error)
            continue
        # A copy would vouch for its original during calibration, and pull the threshold down.
        original, _ = views.setdefault(video.fingerprint(), (video, View(frame.size, frame.aspect)))
        if original is not video:
            log.warning("%s is a copy of %s, and is used once.", video.name, original.name)
    require_some(list(views), failed)

    common = statistics.mode(view for _, view in views.values())
    odd = [video for video, view in views.values() if abs(view.aspect / common.aspect - 1) > SAME_SHAPE]
    alike = [video for video, view in views.values() if view == common]
    for video in _other_cameras(odd, alike, pool):
        failed[video.name] = f"{video.name} has another shape than {alike[0].name}, and shows another view."
    return [video for video, _ in views.values() if video.name not in failed], common


def _other_cameras(odd: list[Video], alike: list[Video], pool: Pool) -> list[Video]:
    """A camera's second stream is often squeezed, and tags can be wrong, so the shape alone proves nothing."""
    camera, mask = Camera(), Mask.of([], SIZE)

    def view_of(clip: Clip) -> np.ndarray:
        return camera.view(clip.key.gray(SIZE), mask)

    def views_in(videos: list[Video]) -> np.ndarray:
        return np.array(sample_clips(videos, ClipShape(1), COMPARED_VIEWS, view_of, pool))

    if not odd:
        return []
    known = views_in(alike)
    return [v for v in odd if np.linalg.norm(views_in([v])[:, None] - known, axis=2).min() > camera.limits[1]]


def require_some(found: Sequence[object], failed: dict[str, str]) -> None:
    if not found:
        raise InputError(" ".join(list(failed.values())[:5]))


def require_enough(seconds: float) -> None:
    if seconds < LEAST_FOOTAGE_S - 1e-3:
        raise InputError(
            f"{seconds:.1f} s of normal footage is too little to set a threshold: "
            f"give at least {LEAST_FOOTAGE_S:.0f} s, and several minutes if you can."
        )
