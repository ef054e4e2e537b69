"""The real-time extractor: at most one encoder pass for each clip, whatever the crowd."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import cv2
import numpy as np
from pydantic import Field

from ..backends.backend import Backend
from ..backends.canvas import BLOCK, canvas_for
from ..backends.encoder import Encoder
from ..backends.graph import require_exporter
from ..backends.runtime import Runtime, to_numpy
from ..errors import InputError, UsageError, VpcError
from ..video.clips import Clip, ClipShape
from ..video.frame import Frame, Size
from ..video.mask import Mask
from ..video.source import Video
from .exposure import Exposure, usual_light
from .extractor import Basis, Extractor, Options, Reader, Sight, View
from .glances import REFRESH_S, Glances
from .grid import CELL, cell_boxes, working_size
from .landmarks import SIZE as LANDMARKS_SIZE
from .landmarks import landmarks
from .patches import Seen
from .sampling import sample_clips
from .settings import Settings
from .stillness import LONGEST_S, STANDING_S, Busy, Stillness, StillnessWatcher, blocks_of
from .whitening import PARTS, fits_together, whiten, whitening
from .windows import Windows, in_colour, window_sums

LOOKAHEAD_S = 0.7
SAMPLE_CLIPS = 64
FEW = 8  # of them, for the int8 ranges and the effects of compression and of these gains
GAINS = (1.4, 0.65)
# A picture is still while no 4 x 4 block differs by more grey levels from the last one that was not.
STILL = 5
# Enlarging a tiny picture further shows the encoder nothing new.
MOST_ENLARGED = 1.75
LEAST_CELLS = 24


class CellSettings(Settings):
    extractor: Literal["dense"] = "dense"
    encoder: str = "resnet50_clip.openai"
    cells: int = Field(default=384, ge=LEAST_CELLS, le=8192)
    dimensions: int = Field(default=256, ge=8, le=2048)
    colour: bool = False
    clip_s: float = Field(default=4 / 15, ge=0.05, le=LOOKAHEAD_S)
    glance_s: float = Field(default=8 / 15, ge=0, le=2)

    @property
    def shape(self) -> ClipShape:
        return ClipShape(3, self.clip_s)

    def feature_kind(self) -> dict[str, object]:
        return self.model_dump(include={"extractor", "encoder", "cells", "colour"})

    def check(self, options: Options) -> None:
        super().check(options)
        _refuse_any(options)
        require_exporter(self.encoder, published_input=False)

    def basis(self, videos: Sequence[Video], view: View, mask: Mask, backend: Backend, options: Options) -> Basis:
        """Fix the int8 ranges, the whitening, the busy cells, the usual light and the landmarks."""
        most_cells = max(LEAST_CELLS, round(view.size[0] * view.size[1] * (MOST_ENLARGED / CELL) ** 2))
        size, pool = working_size(view.aspect, min(self.cells, most_cells)), backend.pool
        visible = _visible(size, mask)

        def sampled(clip: Clip) -> list[np.ndarray]:
            ends = (clip.before[-1:] + clip.frames)[0], clip.frames[-1]
            blocks = [_gray(blocks_of(self.picture(frame, size, mask))) for frame in ends]
            return [in_colour(self.picture(clip.key, size, mask)), *blocks]

        pictures, firsts, lasts = zip(*sample_clips(videos, self.shape, SAMPLE_CLIPS, sampled, pool), strict=True)
        if max(float(picture.std()) for picture in pictures) < 1:
            raise InputError("The normal footage is blank: there is nothing in it to memorize.")
        few = slice(None, None, max(1, len(pictures) // FEW))
        encoder = Encoder.prepare(
            self.encoder, self.precision, size, lambda: pictures[few], gpu=self.wants_gpu(backend)
        )
        runtime = backend.runtime(encoder)

        def cells_of(picture: np.ndarray) -> np.ndarray:
            return to_numpy(window_sums(canvas_for(runtime).paint(picture), np.flatnonzero(visible)))

        cells = pool.spread(cells_of, pictures)

        def effect_of(altered: list[np.ndarray]) -> np.ndarray:
            return np.concatenate(pool.spread(cells_of, altered)) - np.concatenate(cells[few])

        relit = [cv2.convertScaleAbs(p, alpha=GAINS[n % 2]) for n, p in enumerate(pictures[few])]
        noise = effect_of([_compressed(picture) for picture in pictures[few]])
        arrays = whitening(cells, noise, effect_of(relit), self.dimensions, pool)
        arrays["usual"] = whiten(np.median(cells[::2], axis=0), *(arrays[name] for name in PARTS))
        busy = Busy.of(np.array(firsts), np.array(lasts))
        arrays["busy"], arrays["median"] = busy.cells, busy.blocks
        arrays["light"] = usual_light(pictures)
        arrays["landmarks"] = landmarks([cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in pictures])
        return Basis(view, mask, encoder, arrays)

    def open(self, basis: Basis, backend: Backend, options: Options) -> Extractor:
        _refuse_any(options)
        return CellExtractor(self, basis, backend.runtime(basis.encoder))

    def picture(self, frame: Frame, size: Size, mask: Mask) -> np.ndarray:
        # In colour, every new jacket is a novelty, and so is every drift of the white balance.
        return mask.paint(frame.rgb(size) if self.colour else frame.gray(size))


class CellExtractor(Extractor):
    """`cells` has a whitened patch for each window of 2 x 2 cells. `moving` and `standing` have some of them."""

    def __init__(self, settings: CellSettings, basis: Basis, runtime: Runtime) -> None:
        if not fits_together(basis.arrays, runtime.channels):
            raise VpcError("The model's whitening does not fit its encoder: fit it again.")
        self.shape = settings.shape
        self._settings = settings
        self._runtime = runtime
        self._size = basis.encoder.record.size
        self._mask = basis.mask
        self._whitening = [runtime.hold(basis.arrays[name]) for name in PARTS]
        self._visible = _visible(self._size, basis.mask)
        self._boxes = cell_boxes(self._size, 2)[self._visible]
        self._ignored = basis.mask.at((self._size[0] // CELL, self._size[1] // CELL))
        self._watches_standing = "usual" in basis.arrays
        busy = basis.arrays.get("busy", np.zeros(0))
        self._busy = Busy(busy > 0, basis.arrays["median"]) if busy.any() else None
        self.history_s = REFRESH_S + STANDING_S + (LONGEST_S if self._busy else 0)
        shapes = {
            "light": (2, *self._ignored.shape),
            "busy": self._ignored.shape,
            "median": (self._size[1] // BLOCK, self._size[0] // BLOCK),
            "usual": (len(self._boxes), len(basis.arrays["scaling"]) + 1),
            "landmarks": LANDMARKS_SIZE[::-1],
        }
        for name, shape in shapes.items():
            if name in basis.arrays and basis.arrays[name].shape != shape:
                raise VpcError(f"The model's record of {name} does not fit its encoder: fit it again.")
        light = basis.arrays.get("light")  # models of format 1 have none
        self._exposure = None if light is None else Exposure(light, self._ignored)

    def reader(self, whole: Collection[int] = ()) -> Reader:
        return _CellReader(self)

    def glances(self) -> Glances:
        return Glances(self._settings.glance_s, watches_standing=self._watches_standing)

    def picture(self, frame: Frame) -> np.ndarray:
        return self._settings.picture(frame, self._size, self._mask)

    def curve(self, picture: np.ndarray) -> np.ndarray | None:
        return self._exposure.curve(picture) if self._exposure else None

    def toned(self, picture: np.ndarray, curve: np.ndarray | None) -> np.ndarray:
        return picture if curve is None else self._mask.paint(cv2.LUT(picture, curve))

    def plain(self, clip: Clip, stillness: Stillness, curve: np.ndarray | None, *, still: bool) -> Sight:
        """Without features."""
        return Sight(clip, self._mask, self._size, {}, still, curve, stillness, self._busy)

    def windows(self) -> Windows:
        return Windows(self._runtime, self._whitening, np.flatnonzero(self._visible), self._boxes)

    def encoded(self, sight: Sight, work: Callable[[], Seen], standing: np.ndarray | None) -> Sight:
        """`standing` has the windows for that feature, if it is due."""
        assert sight.stillness
        cells = work()
        features = {"cells": cells, "moving": cells.only(sight.stillness.moving_windows[self._visible])}
        if standing is not None:
            features["standing"] = cells.only(standing[self._visible])
        return replace(sight, features=features, still=False)

    def adopt(self, portable: np.ndarray) -> np.ndarray:
        return to_numpy(whiten(self._runtime.hold(portable.astype(np.float32)), *self._whitening))


class _CellReader(Reader):
    def __init__(self, extractor: CellExtractor) -> None:
        self._extractor = extractor
        self._glances, self._windows = extractor.glances(), extractor.windows()
        self._watcher: StillnessWatcher | None = None
        self._blocks = self._toned = self._gray = np.zeros(0)  # of the last picture that changed
        self._curve: np.ndarray | None = None

    def job(self, clip: Clip) -> Sight | Callable[[], Sight]:
        extractor, time_s = self._extractor, clip.key.at_s
        if not clip.before:
            self._glances, self._watcher = extractor.glances(), None
        picture = extractor.picture(clip.key)
        blocks = blocks_of(picture)
        if has_changed := self._glances.must_refresh(time_s) or cv2.absdiff(blocks, self._blocks).max() > STILL:
            self._blocks, self._curve = blocks, extractor.curve(picture)
            self._toned = blocks if self._curve is None else blocks_of(extractor.toned(picture, self._curve))
            self._gray = _gray(self._toned)
        if self._watcher is None:
            first = extractor.toned(extractor.picture(clip.frames[0]), self._curve)
            self._watcher = StillnessWatcher(_gray(blocks_of(first)), clip.frames[0].at_s)

        stillness = self._watcher.add(picture, self._gray, time_s)
        sight = extractor.plain(clip, stillness, self._curve, still=not has_changed)
        if glance := self._glances.next(stillness, self._toned, time_s):
            work = self._windows.job(extractor.toned(picture, self._curve), glance.changed)
            return partial(extractor.encoded, sight, work, glance.standing)
        return (lambda: sight) if has_changed else sight


def _gray(picture: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) if picture.ndim == 3 else picture


def _visible(size: Size, mask: Mask) -> np.ndarray:
    visible = ~mask.hides(cell_boxes(size, 2))
    if not visible.any():
        raise UsageError("The ignored regions leave too little of the picture to look at.")
    return visible


def _compressed(picture: np.ndarray) -> np.ndarray:
    return cv2.imdecode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 25])[1], cv2.IMREAD_COLOR)


def _refuse_any(options: Options) -> None:
    if options:
        raise UsageError(f"Only the paper presets use {next(iter(options))}: this model has no detector.")
