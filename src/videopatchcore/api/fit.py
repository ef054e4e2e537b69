"""`fit`."""

import logging
from collections.abc import Sequence
from datetime import tzinfo
from pathlib import Path
from typing import Any

from ..backends.backend import default_backend
from ..backends.cluster import check_cluster
from ..errors import InputError, UsageError, VpcError
from ..fitting.capture import Capture
from ..fitting.fit import Fit
from ..fitting.footage import LEAST_FOOTAGE_S
from ..fitting.replacing import check_lessons
from ..model.file import replaced_model
from ..signals.presets import DEFAULT_PRESET, resolve_settings
from ..video.clock import Clock, When
from ..video.drawn import drawn_on
from ..video.inputs import Footage, PathLike
from ..video.mask import Region
from ..video.segment import Failure
from ..video.source import Video
from ..video.stream import find_sources
from .model import Model, given

log = logging.getLogger("videopatchcore")


def fit(
    normal: Footage,
    *,
    output: PathLike | None = None,
    preset: str = DEFAULT_PRESET,
    fps: float | None = None,
    duration_s: float | None = None,
    ignore: Sequence[Region] = (),
    timezone: str | tzinfo | None = None,
    clock: When | None = None,
    join: bool = False,
    boxes: PathLike | None = None,
    save_boxes: PathLike | None = None,
    ray: str | None = None,
    progress: bool = False,
    **settings: Any,
) -> Model:
    """Memorize `normal` footage: a path, several paths, or RGB arrays with `fps`.

    With `output`, the model is saved there, and the fit can be resumed until it has been. The lessons of a model
    that is there already are learned again. A stream's URL or a camera is recorded for `duration_s` first.
    `ignore` lists (x, y, width, height) rectangles and mask pictures. Other keywords override the preset's
    settings, such as `encoder`.
    """
    chosen, timing = resolve_settings(preset, settings), Clock.of(timezone, clock, join)
    options, lesson_options = given(boxes=boxes, save_boxes=save_boxes), given(boxes=boxes)
    chosen.check(options)
    check_cluster(ray)
    if output is not None and (earlier := replaced_model(Path(output))):
        check_lessons(Path(output), earlier, earlier.lessons, chosen, lesson_options)
    inputs, failed = _normal_footage(normal, fps, duration_s)
    with Fit(preset, chosen, ignore, timing, default_backend(), options, ray, progress).of(inputs, failed) as state:
        for reason in failed.values():
            log.warning("Left out: %s", reason)
        model = Model(state, failed=[Failure(*item) for item in failed.items()], options=lesson_options)
        if output is not None:
            try:
                model.save(output, progress=progress)
            except (InputError, UsageError) as error:
                # Those would discard the work, as if the fit itself had been wrong.
                raise VpcError(f"The new fit cannot take the place of {output}: {error}") from error
    return model


def _normal_footage(
    normal: Footage, fps: float | None, duration_s: float | None
) -> tuple[Sequence[Video | Capture], dict[str, str]]:
    streams, videos, failed = find_sources(normal, fps)
    if bool(streams) != (duration_s is not None):
        raise UsageError("A stream or camera needs a duration to record for, and other footage takes none.")
    failed |= drawn_on(videos)
    videos = [video for video in videos if video.name not in failed]
    if duration_s is None:
        return videos, failed
    if not LEAST_FOOTAGE_S <= duration_s <= 86_400:
        raise UsageError(f"The duration must be between {LEAST_FOOTAGE_S:.0f} s and a day, not {duration_s:g} s.")
    return [*videos, *(Capture(stream, duration_s) for stream in streams)], failed
