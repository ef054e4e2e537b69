"""The settings of the real-time extractor, and what it takes from a sample of the normal footage."""

from collections.abc import Sequence
from typing import Literal

import cv2
import numpy as np
from pydantic import Field

from ..backends.backend import Backend
from ..backends.canvas import canvas_for
from ..backends.encoder import Encoder
from ..backends.graph import require_exporter
from ..backends.runtime import to_numpy
from ..errors import InputError, UsageError
from ..video.clips import Clip, ClipShape
from ..video.mask import Mask
from ..video.source import Video
from .dense import CellExtractor, in_gray, picture_of, visible_windows
from .exposure import usual_light
from .extractor import Basis, Extractor, Options, View
from .grid import CELL, working_size
from .landmarks import landmarks
from .sampling import sample_clips
from .settings import Settings
from .stillness import Busy, blocks_of
from .whitening import PARTS, whiten, whitening
from .windows import in_colour, window_sums

LOOKAHEAD_S = 0.7
SAMPLE_CLIPS = 64
FEW = 8  # of them, for the int8 ranges and the effects of compression and of these gains
GAINS = (1.4, 0.65)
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
        visible = visible_windows(size, mask)

        def sampled(clip: Clip) -> list[np.ndarray]:
            ends = (clip.before[-1:] + clip.frames)[0], clip.frames[-1]
            blocks = [in_gray(blocks_of(picture_of(frame, size, mask, colour=self.colour))) for frame in ends]
            return [in_colour(picture_of(clip.key, size, mask, colour=self.colour)), *blocks]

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
        return CellExtractor(
            basis, backend.runtime(basis.encoder), self.shape, colour=self.colour, glance_s=self.glance_s
        )


def _compressed(picture: np.ndarray) -> np.ndarray:
    return cv2.imdecode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 25])[1], cv2.IMREAD_COLOR)


def _refuse_any(options: Options) -> None:
    if options:
        raise UsageError(f"Only the paper presets use {next(iter(options))}: this model has no detector.")
