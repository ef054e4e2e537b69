"""The settings of the published extractor, and what it takes from a sample of the normal footage."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np
from pydantic import Field, field_validator

from ...backends.backend import Backend
from ...backends.encoder import Encoder
from ...backends.graph import require_exporter
from ...backends.runtime import cut_crops
from ...errors import VpcError
from ...video.clips import ClipShape
from ...video.mask import Mask
from ...video.source import Video
from ..extractor import Basis, Options, View
from ..sampling import sample_clips
from ..settings import Settings, Share
from . import partitions
from .boxes import BoxFiles
from .detectors import load_detector, local_digest
from .finder import Finder
from .objects import SIDE, ObjectExtractor, Pooling, Squares

SAMPLE_CLIPS = 8
SAMPLE_CROPS = 5


class ObjectSettings(Settings):
    extractor: Literal["objects"] = "objects"
    encoder: str = "resnet101_clip.openai"
    detector: str = "facebook/detr-resnet-50"
    classes: tuple[str, ...] = Field(default=("person", "bicycle", "car", "motorcycle", "truck"), min_length=1)
    memorize_confidence: Share = 0.8
    infer_confidence: Share = 0.6
    margin: float = Field(default=0.2, ge=0, le=4)
    crop_pixels: int = Field(default=224, ge=8, le=224)
    clip_frames: int = Field(default=4, ge=3, le=64)
    channels: int = Field(default=64, ge=1)

    @field_validator("classes", mode="before")
    @classmethod
    def _split(cls, classes: Any) -> Any:
        return [name.strip() for name in classes.split(",")] if isinstance(classes, str) else classes

    @field_validator("detector")
    @classmethod
    def _anchor(cls, detector: str) -> str:
        """The model is used from other folders too."""
        return str(Path(detector).resolve()) if Path(detector).exists() else detector

    def feature_kind(self) -> dict[str, object]:
        return self.model_dump(include={"extractor", "encoder", "margin", "crop_pixels", "clip_frames", "channels"})

    def check(self, options: Options) -> None:
        super().check(options)
        require_exporter(self.encoder, published_input=True)
        BoxFiles.of(options).check()

    def refusals(self, videos: Sequence[Video], options: Options) -> dict[str, str]:
        return BoxFiles.of(options).refusals(videos)

    def stamp(self, video: Video, options: Options) -> object:
        return BoxFiles.of(options).stamp(video)

    def basis(self, videos: Sequence[Video], view: View, mask: Mask, backend: Backend, options: Options) -> Basis:
        """Fix the int8 ranges."""

        def pictures() -> list[np.ndarray]:
            finder, chosen = self._finder(mask, backend, options), list[np.ndarray]()
            for clip in sample_clips(videos, ClipShape(self.clip_frames), SAMPLE_CLIPS, lambda c: c, backend.pool):
                picture = mask.paint(clip.key.rgb())
                squares, _ = self._squares(mask).of(finder.find(clip, clip.key), clip.key.size)
                if len(squares):
                    chosen.extend(cut_crops(picture[None], squares[:SAMPLE_CROPS], self.crop_pixels, SIDE))
                chosen.append(cv2.resize(picture, (SIDE, SIDE)))
            return chosen

        encoder = Encoder.prepare(
            self.encoder, self.precision, (SIDE, SIDE), pictures, gpu=self.wants_gpu(backend), as_published=True
        )
        digest = local_digest(self.detector)
        return Basis(view, mask, encoder, {"detector_digest": np.frombuffer(digest, np.uint8)} if digest else {})

    def open(
        self, basis: Basis, backend: Backend, options: Options, pooling: Pooling = partitions.split_pooling
    ) -> ObjectExtractor:
        BoxFiles.of(options).check()
        fitted = basis.arrays.get("detector_digest")
        if (
            "boxes" not in options
            and fitted is not None
            and local_digest(self.detector) not in (None, bytes(fitted))
        ):
            raise VpcError(f"The detector at {self.detector} is not the one that the model was fitted with.")
        runtime = backend.runtime(basis.encoder)
        return ObjectExtractor(
            basis,
            runtime,
            self._finder(basis.mask, backend, options),
            self._squares(basis.mask),
            pooling(runtime.channels, self.channels),
            frames=self.clip_frames,
            crop_pixels=self.crop_pixels,
            confidences=(self.memorize_confidence, self.infer_confidence),
        )

    @property
    def _least_confidence(self) -> float:
        return min(self.memorize_confidence, self.infer_confidence)

    def _squares(self, mask: Mask) -> Squares:
        return Squares(self.margin, self._least_confidence, mask)

    def _finder(self, mask: Mask, backend: Backend, options: Options) -> Finder:
        files = BoxFiles.of(options)
        if files.read:
            return Finder(files, None, mask)
        return Finder(files, load_detector(self.detector, self.classes, self._least_confidence, backend), mask)
