"""The real-time extractor: one encoder pass for each clip, whatever the crowd."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Literal

import cv2
import numpy as np
from pydantic import Field

from ..backends.backend import Backend
from ..backends.encoder import Encoder
from ..backends.graph import require_exporter
from ..backends.runtime import Array, Runtime, library_of, to_numpy
from ..errors import InputError, UsageError, VpcError
from ..video.clips import Clip, ClipShape
from ..video.frame import Frame, Size
from ..video.mask import Mask
from ..video.source import Video
from .exposure import tone_curve, usual_light
from .extractor import Basis, Extractor, Options, Reader, Sight, View
from .grid import CELL, cell_boxes, working_size
from .landmarks import SIZE as LANDMARKS_SIZE
from .landmarks import landmarks
from .patches import Patches, Seen
from .sampling import sample_clips
from .settings import Settings
from .whitening import PARTS, fits_together, whiten, whitening

LOOKAHEAD_S = 0.7
SAMPLE_CLIPS = 64
FEW = 8  # of them, for the int8 ranges and the effect of compression
# A picture is still while no 4 x 4 block differs by more grey levels from the last one encoded.
STILL = 5
# A still picture is encoded this often anyway, so that no score depends on a distant frame.
REFRESH_S = 4.0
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
        """Fix the int8 ranges, the whitening, the usual light and the landmarks."""
        most_cells = max(LEAST_CELLS, round(view.size[0] * view.size[1] * (MOST_ENLARGED / CELL) ** 2))
        size, pool = working_size(view.aspect, min(self.cells, most_cells)), backend.pool
        visible = _visible(size, mask)
        pictures = sample_clips(videos, self.shape, SAMPLE_CLIPS, lambda c: self.picture(c.key, size, mask), pool)
        if max(float(picture.std()) for picture in pictures) < 1:
            raise InputError("The normal footage is blank: there is nothing in it to memorize.")
        few = slice(None, None, max(1, len(pictures) // FEW))
        encoder = Encoder.prepare(
            self.encoder, self.precision, size, lambda: pictures[few], gpu=self.wants_gpu(backend)
        )
        runtime = backend.runtime(encoder)

        def cells_of(picture: np.ndarray) -> np.ndarray:
            return to_numpy(_windows(runtime, picture))[visible]

        cells = pool.spread(cells_of, pictures)
        compressed = pool.spread(cells_of, [_compressed(picture) for picture in pictures[few]])
        noise = np.concatenate(compressed) - np.concatenate(cells[few])
        arrays = whitening(cells, noise, self.dimensions, pool)
        arrays["light"] = usual_light(pictures)
        arrays["landmarks"] = landmarks([cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in pictures])
        return Basis(view, mask, encoder, arrays)

    def open(self, basis: Basis, backend: Backend, options: Options) -> Extractor:
        _refuse_any(options)
        return CellExtractor(self, basis, backend.runtime(basis.encoder))

    def picture(self, frame: Frame, size: Size, mask: Mask) -> np.ndarray:
        # In colour, every new jacket is a novelty, and so is every drift of the white balance.
        return mask.paint(frame.rgb(size) if self.colour else cv2.cvtColor(frame.gray(size), cv2.COLOR_GRAY2RGB))


class CellExtractor(Extractor):
    """Its one feature, `cells`, has a whitened patch for each window of 2 x 2 cells."""

    history_s = REFRESH_S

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
        self._windows = np.flatnonzero(self._visible)
        self._ignored = basis.mask.at((self._size[0] // CELL, self._size[1] // CELL))
        self._light = basis.arrays.get("light")  # models of format 1 have none
        for name, shape in (("light", (2, *self._ignored.shape)), ("landmarks", LANDMARKS_SIZE[::-1])):
            if name in basis.arrays and basis.arrays[name].shape != shape:
                raise VpcError(f"The model's record of {name} does not fit its encoder: fit it again.")

    def reader(self, whole: Collection[int] = ()) -> Reader:
        return _CellReader(self)

    def picture(self, clip: Clip) -> np.ndarray:
        return self._settings.picture(clip.key, self._size, self._mask)

    def sight(self, clip: Clip, picture: np.ndarray | None) -> Sight:
        """Without a picture, the scene is still."""
        if picture is None:
            return Sight(clip, self._mask, self._size, {}, still=True)
        curve = None if self._light is None else tone_curve(picture, self._light, self._ignored)
        if curve is not None:
            picture = self._mask.paint(cv2.LUT(picture, curve))
        windows = _windows(self._runtime, picture)
        patches = Patches(to_numpy(whiten(windows, *self._whitening))[self._visible], self._boxes)
        cells = Seen(patches, patches, lambda rows: to_numpy(windows[self._windows[rows]]))
        return Sight(clip, self._mask, self._size, {"cells": cells}, curve=curve)

    def adopt(self, portable: np.ndarray) -> np.ndarray:
        return to_numpy(whiten(self._runtime.hold(portable.astype(np.float32)), *self._whitening))


class _CellReader(Reader):
    def __init__(self, extractor: CellExtractor) -> None:
        self._extractor = extractor
        self._encoded: np.ndarray | None = None
        self._period = 0.0

    def job(self, clip: Clip) -> Sight | Callable[[], Sight]:
        picture = self._extractor.picture(clip)
        blocks = cv2.resize(picture, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
        period = (clip.key.at_s + 1e-6) // REFRESH_S
        if (
            self._encoded is not None
            and period == self._period
            and cv2.absdiff(blocks, self._encoded).max() <= STILL
        ):
            return self._extractor.sight(clip, None)
        self._encoded, self._period = blocks, period
        return partial(self._extractor.sight, clip, picture)


def _windows(runtime: Runtime, picture: np.ndarray) -> Array:
    """Both layers' sum over each window of 2 x 2 cells, left on the encoder's device."""
    layer2, layer3 = (layer[0] for layer in runtime(picture[None]))
    layer2 = layer2[::2] + layer2[1::2]
    layer2 = (layer2[:, ::2] + layer2[:, 1::2]) / 4
    rows = [layer[:-1] + layer[1:] for layer in (layer2, layer3)]
    windows = library_of(layer3).concat([row[:, :-1] + row[:, 1:] for row in rows], axis=2)
    return windows.reshape(-1, windows.shape[2])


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
