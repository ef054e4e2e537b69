"""The published extractor: every detected object, encoded in every frame of the clip."""

from collections.abc import Generator, Iterable, Sequence
from functools import cached_property

import cv2
import numpy as np

from ..errors import UsageError
from ..networks.detectors import Detector, load_detector
from ..networks.encoder import Encoder
from ..networks.runtime import Array, library_of, to_numpy
from ..settings import ObjectSettings
from ..threads import pipelined
from ..video.clips import Clip, ClipShape
from ..video.frame import Frame, Size
from ..video.mask import Mask
from ..video.source import Video
from . import partitions
from .boxes import BoxFiles, FindBoxes
from .camera import CAMERA, view_of
from .patches import Observation, Patches

SIDE = 224
SAMPLE_CLIPS = 8
SAMPLE_CROPS = 5


class ObjectExtractor:
    encoder: Encoder

    def __init__(self, settings: ObjectSettings, mask: Mask, box_files: BoxFiles) -> None:
        self.mask = mask
        self.shape = ClipShape(settings.clip_frames)
        self.learned: dict[str, np.ndarray] = {}
        self._settings = settings
        self._box_files = box_files

    def prepare(self, sample: Sequence[tuple[Video, Clip]]) -> None:
        def pictures() -> list[np.ndarray]:
            chosen = []
            for video, clip in sample:
                picture = self.mask.paint(clip.key.rgb())
                squares, _ = self._objects(self._finder(video)(clip, clip.key), clip.key.size)
                chosen += [self._crop(picture, box) for box in squares[:SAMPLE_CROPS]]
                chosen.append(cv2.resize(picture, (SIDE, SIDE)))
            return chosen

        settings = self._settings
        self.encoder = Encoder.prepare(
            settings.encoder, settings.precision, (SIDE, SIDE), pictures, as_published=True
        )
        available = sum(
            layer.shape[3] for layer in self.encoder.runtime(np.zeros((1, SIDE, SIDE, 3), np.uint8))
        )
        if settings.channels > available:
            raise UsageError(
                f"The setting channels cannot be {settings.channels}: the encoder has {available}."
            )

    def observe(self, clips: Iterable[Clip], video: Video) -> Generator[Observation, None, None]:
        self.encoder.runtime  # noqa: B018 (loaded here, or each worker would load its own)
        with self._box_files.saving(video, self._finder(video)) as find:
            detected = ((clip, find(clip, self._window(clip)[self.shape.frames // 2])) for clip in clips)
            yield from pipelined(lambda item: self._observe(*item), detected)

    @cached_property
    def _detector(self) -> Detector:
        settings = self._settings
        lowest = min(settings.memorize_confidence, settings.infer_confidence)
        return load_detector(settings.detector, settings.classes, lowest)

    def _finder(self, video: Video) -> FindBoxes:
        if self._box_files.read:
            return self._box_files.reader(video)
        detector = self._detector
        return lambda clip, key: detector(self.mask.paint(key.rgb()))

    def _window(self, clip: Clip) -> list[Frame]:
        """Exactly d frames: a short clip borrows from the one before, or repeats its last frame."""
        frames = (clip.before + clip.frames)[-self.shape.frames :]
        return frames + frames[-1:] * (self.shape.frames - len(frames))

    def _objects(self, detections: np.ndarray, size: Size) -> tuple[np.ndarray, np.ndarray]:
        """The square boxes that are worth encoding, and their confidence."""
        settings = self._settings
        squares, confidence = square_boxes(detections[:, :4], settings.margin, size), detections[:, 4]
        wanted = (
            (confidence >= min(settings.memorize_confidence, settings.infer_confidence))
            & (squares[:, 2:] > squares[:, :2]).all(axis=1)
            & ~self.mask.hides(squares / np.tile(size, 2))
        )
        return squares[wanted], confidence[wanted]

    def _observe(self, clip: Clip, detections: np.ndarray) -> Observation:
        settings, size = self._settings, clip.key.size
        pictures = [self.mask.paint(frame.rgb(size)) for frame in self._window(clip)]
        squares, confidence = self._objects(detections, size)
        spatial, temporal_mean, temporal_max = self._local(pictures, squares)
        boxes = (squares / np.tile(size, 2)).astype(np.float32)

        whole = self.encoder.runtime(np.stack([cv2.resize(picture, (SIDE, SIDE)) for picture in pictures]))
        shared = {
            "highlevel": Patches.of_frame(
                to_numpy(partitions.highlevel_patches(partitions.global_features(*whole)))
            ),
            CAMERA: view_of(clip.key, self.mask),
        }

        def patches(temporal: np.ndarray, least_confidence: float) -> dict[str, Patches]:
            kept = confidence >= least_confidence
            return {
                name: Patches(
                    rows[kept].reshape(-1, settings.channels), boxes[kept].repeat(rows.shape[1], axis=0)
                )
                for name, rows in (("spatial", spatial), ("temporal", temporal))
            } | shared

        return Observation(
            clip.span,
            patches(temporal_mean, settings.memorize_confidence),
            patches(temporal_max, settings.infer_confidence),
        )

    def _local(self, pictures: list[np.ndarray], squares: np.ndarray) -> list[np.ndarray]:
        """Spatial, memorized temporal and queried temporal patches, each (objects, patches, channels)."""
        frames, channels = len(pictures), self._settings.channels
        step = max(1, self.encoder.runtime.batch // frames)
        parts = [[np.zeros((0, count, channels), np.float32) for count in (49, frames - 1, frames - 1)]]
        for start in range(0, len(squares), step):
            crops = [
                self._crop(picture, box) for box in squares[start : start + step] for picture in pictures
            ]
            features = self._local_features(np.stack(crops))
            features = features.reshape(-1, frames, *features.shape[1:])
            pooled = (partitions.spatial_patches(features), *partitions.temporal_patches(features))
            parts.append([to_numpy(rows) for rows in pooled])
        return [np.concatenate(rows) for rows in zip(*parts, strict=True)]

    def _local_features(self, crops: np.ndarray) -> Array:
        runtime = self.encoder.runtime
        features = [
            partitions.local_features(*runtime(crops[start : start + runtime.batch]), self._settings.channels)
            for start in range(0, len(crops), runtime.batch)
        ]
        return library_of(features[0]).concat(features)

    def _crop(self, picture: np.ndarray, box: np.ndarray) -> np.ndarray:
        x1, y1, x2, y2 = box
        side = self._settings.crop_pixels
        crop = cv2.resize(picture[y1:y2, x1:x2], (side, side))
        if side == SIDE:
            return crop
        # Bilinear with aligned corners, which `cv2.resize` does not offer.
        steps = np.linspace(0, side - 1, SIDE)
        matrix = np.maximum(0, 1 - np.abs(steps[:, None] - np.arange(side))).astype(np.float32)
        return (matrix @ (matrix @ crop.reshape(side, -1)).reshape(SIDE, side, 3)).round().astype(np.uint8)


def square_boxes(boxes: np.ndarray, margin: float, size: Size) -> np.ndarray:
    boxes = boxes.astype(np.float64)
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    reach = (boxes[:, 2:] - boxes[:, :2]).max(axis=1, keepdims=True) * (0.5 + margin)
    return np.hstack([centres - reach, centres + reach]).clip(0, np.tile(size, 2)).astype(int)
