"""The published extractor: every detected object, encoded in every frame of the clip."""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..errors import UsageError, VpcError
from ..networks.detectors import Detector, load_detector, local_digest
from ..networks.encoder import Encoder
from ..networks.runtime import cut_crops, library_of, to_numpy
from ..settings import ObjectSettings
from ..threads import pipelined
from ..video.clips import Clip, ClipShape, Span
from ..video.frame import Frame, Size
from ..video.mask import Mask
from ..video.sampling import sample_clips
from ..video.source import Video
from . import partitions
from .boxes import BoxFiles, FindBoxes
from .camera import CAMERA, VIEW_SIZE, view_of
from .patches import Observation, Patches

SIDE = 224
SAMPLE_CLIPS = 8
SAMPLE_CROPS = 5


@dataclass(frozen=True)
class EncodedClip:
    span: Span
    boxes: np.ndarray
    confidence: np.ndarray
    spatial: np.ndarray  # this and the next two: (objects, patches, channels)
    temporal_mean: np.ndarray
    temporal_max: np.ndarray
    highlevel: np.ndarray
    view: Patches

    def local(self, temporal: np.ndarray, least_confidence: float) -> dict[str, Patches]:
        kept = self.confidence >= least_confidence
        return {
            name: Patches(rows[kept].reshape(-1, rows.shape[2]), self.boxes[kept].repeat(rows.shape[1], axis=0))
            for name, rows in (("spatial", self.spatial), ("temporal", temporal))
        }


class ObjectExtractor:
    encoder: Encoder

    def __init__(
        self,
        settings: ObjectSettings,
        mask: Mask,
        box_files: BoxFiles,
        pool_channels: Callable[[int, int], np.ndarray] = partitions.split_pooling,
    ) -> None:
        self.mask = mask
        self.shape = ClipShape(settings.clip_frames)
        self.learned: dict[str, np.ndarray] = {}
        self._settings = settings
        self._box_files = box_files
        self._pool_channels = pool_channels

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_detector"}

    def prepare(self, videos: Sequence[Video]) -> None:
        def pictures() -> list[np.ndarray]:
            chosen: list[np.ndarray] = []
            for video, clip in sample_clips(videos, self.shape, SAMPLE_CLIPS, lambda *pair: pair):
                picture = self.mask.paint(clip.key.rgb())
                squares, _ = self._objects(self._finder(video)(clip, clip.key), clip.key.size)
                if len(squares):
                    chosen.extend(cut_crops(picture[None], squares[:SAMPLE_CROPS], settings.crop_pixels, SIDE))
                chosen.append(cv2.resize(picture, (SIDE, SIDE)))
            return chosen

        settings = self._settings
        if digest := local_digest(settings.detector):
            self.learned = {"detector_digest": np.frombuffer(digest, np.uint8)}
        self.encoder = Encoder.prepare(
            settings.encoder, settings.precision, (SIDE, SIDE), pictures, as_published=True
        )

    def observe(self, clips: Iterable[Clip], video: Video | None) -> Generator[Observation, None, None]:
        settings = self._settings
        with closing(self.encode(clips, video)) as encoded:
            for clip in encoded:
                shared = {"highlevel": Patches.of_frame(clip.highlevel), CAMERA: clip.view}
                yield Observation(
                    clip.span,
                    clip.local(clip.temporal_mean, settings.memorize_confidence) | shared,
                    clip.local(clip.temporal_max, settings.infer_confidence) | shared,
                )

    def encode(self, clips: Iterable[Clip], video: Video | None) -> Generator[EncodedClip, None, None]:
        pooling = self._pooling
        with self._box_files.saving(video, self._finder(video)) as find:
            detected = ((clip, find(clip, self._window(clip)[self.shape.frames // 2])) for clip in clips)
            yield from pipelined(lambda item: self._encode(item[0], item[1], pooling), detected)

    @cached_property
    def _pooling(self) -> np.ndarray:
        maps = self.encoder.runtime(np.zeros((1, SIDE, SIDE, 3), np.uint8))
        available, channels = sum(layer.shape[3] for layer in maps), self._settings.channels
        if channels > available:
            raise UsageError(f"The setting channels cannot be {channels}: the encoder has {available}.")
        return self._pool_channels(available, channels)

    @cached_property
    def _detector(self) -> Detector:
        settings = self._settings
        fitted = self.learned.get("detector_digest")
        if fitted is not None and local_digest(settings.detector) not in (None, fitted.tobytes()):
            raise VpcError(f"The detector at {settings.detector} is not the one that the model was fitted with.")
        lowest = min(settings.memorize_confidence, settings.infer_confidence)
        return load_detector(settings.detector, settings.classes, lowest)

    def _finder(self, video: Video | None) -> FindBoxes:
        if video and self._box_files.read:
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

    def _encode(self, clip: Clip, detections: np.ndarray, pooling: np.ndarray) -> EncodedClip:
        size = clip.key.size
        pictures = np.stack([self.mask.paint(frame.rgb(size)) for frame in self._window(clip)])
        squares, confidence = self._objects(detections, size)
        spatial, temporal_mean, temporal_max = self._local(pictures, squares, pooling)
        whole = self.encoder.runtime(np.stack([cv2.resize(picture, (SIDE, SIDE)) for picture in pictures]))
        return EncodedClip(
            clip.span,
            (squares / np.tile(size, 2)).astype(np.float32),
            confidence,
            spatial,
            temporal_mean,
            temporal_max,
            to_numpy(partitions.highlevel_patches(partitions.global_features(*whole))),
            view_of(clip.key.gray(VIEW_SIZE), self.mask),
        )

    def _local(self, pictures: np.ndarray, squares: np.ndarray, pooling: np.ndarray) -> list[np.ndarray]:
        frames, runtime = len(pictures), self.encoder.runtime
        step = max(1, runtime.batch // frames)
        parts = [[np.zeros((0, count, pooling.shape[1]), np.float32) for count in (49, frames - 1, frames - 1)]]
        for start in range(0, len(squares), step):
            crops = runtime.crops(pictures, squares[start : start + step], self._settings.crop_pixels, SIDE)
            batches = [
                partitions.local_features(*runtime(crops[first : first + runtime.batch]), pooling)
                for first in range(0, len(crops), runtime.batch)
            ]
            features = library_of(batches[0]).concat(batches).reshape(-1, frames, *batches[0].shape[1:])
            pooled = (partitions.spatial_patches(features), *partitions.temporal_patches(features))
            parts.append([to_numpy(rows) for rows in pooled])
        return [np.concatenate(rows) for rows in zip(*parts, strict=True)]


def square_boxes(boxes: np.ndarray, margin: float, size: Size) -> np.ndarray:
    boxes = boxes.astype(np.float64)
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    reach = (boxes[:, 2:] - boxes[:, :2]).max(axis=1, keepdims=True) * (0.5 + margin)
    return np.hstack([centres - reach, centres + reach]).clip(0, np.tile(size, 2)).astype(int)
