"""The published extractor: every detected object, encoded in every frame of the clip."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from ...backends.runtime import Runtime, library_of, to_numpy
from ...backends.turns import Turn, Turns
from ...video.clips import Clip, ClipShape
from ...video.frame import Frame, Size
from ...video.mask import Mask
from .. import landmarks
from ..extractor import Basis, Extractor, Reader, Sight
from ..patches import Patches, Seen
from . import partitions
from .boxes import BoxWriter
from .finder import Finder

SIDE = 224

# From the encoder's channels and those wanted, to the matrix that pools them.
Pooling = Callable[[int, int], np.ndarray]


@dataclass(frozen=True)
class Squares:
    """Which detections are worth encoding, and the squares that are cut around them."""

    margin: float
    least_confidence: float
    mask: Mask

    def of(self, detections: np.ndarray, size: Size) -> tuple[np.ndarray, np.ndarray]:
        squares, confidence = square_boxes(detections[:, :4], self.margin, size), detections[:, 4]
        wanted = (
            (confidence >= self.least_confidence)
            & (squares[:, 2:] > squares[:, :2]).all(axis=1)
            & ~self.mask.hides(squares / np.tile(size, 2))
        )
        return squares[wanted], confidence[wanted]


@dataclass(frozen=True)
class EncodedClip:
    boxes: np.ndarray
    confidence: np.ndarray
    spatial: np.ndarray  # this and the next two: (objects, patches, channels)
    temporal_mean: np.ndarray
    temporal_max: np.ndarray
    highlevel: np.ndarray

    def patches(self, rows: np.ndarray, least_confidence: float) -> Patches:
        kept = self.confidence >= least_confidence
        return Patches(rows[kept].reshape(-1, rows.shape[2]), self.boxes[kept].repeat(rows.shape[1], axis=0))


class ObjectExtractor(Extractor):
    """Its features are the patches of the three published signals."""

    def __init__(
        self,
        basis: Basis,
        runtime: Runtime,
        finder: Finder,
        squares: Squares,
        pooling: np.ndarray,
        *,
        frames: int,
        crop_pixels: int,
        confidences: tuple[float, float],  # to memorize an object, and to query it
    ) -> None:
        self.shape = ClipShape(frames)
        self.finder = finder
        self._basis = basis
        self._runtime = runtime
        self._squares = squares
        self._pooling = pooling
        self._crop_pixels = crop_pixels
        self._confidences = confidences

    def reader(self, whole: Collection[int] = ()) -> Reader:
        return _ObjectReader(self, BoxWriter(self.finder.files.save, whole))

    def detection_frame(self, clip: Clip) -> Frame:
        return self._window(clip)[self.shape.frames // 2]

    def sight(self, clip: Clip, detections: np.ndarray) -> Sight:
        encoded, (to_memorize, to_query) = self.encode(clip, detections), self._confidences
        features = {
            "spatial": Seen(
                encoded.patches(encoded.spatial, to_memorize), encoded.patches(encoded.spatial, to_query)
            ),
            "temporal": Seen(
                encoded.patches(encoded.temporal_mean, to_memorize), encoded.patches(encoded.temporal_max, to_query)
            ),
            "highlevel": Seen.of(Patches.of_frame(encoded.highlevel)),
        }
        return Sight(clip, self._basis.mask, landmarks.SIZE, features)

    def encode(self, clip: Clip, detections: np.ndarray) -> EncodedClip:
        # A squeezed picture is given the normal footage's shape again, so that the squares hold the same things.
        (fitted_width, fitted_height), found_in = self._basis.view.size, self.detection_frame(clip).size
        size = (max(1, round(found_in[1] * fitted_width / fitted_height)), found_in[1])
        stretch = size[0] / found_in[0]
        squares, confidence = self._squares.of(detections * (stretch, 1, stretch, 1, 1), size)

        pictures = np.stack([self._basis.mask.paint(frame.rgb(size)) for frame in self._window(clip)])
        spatial, temporal_mean, temporal_max = self._local(pictures, squares)
        whole = self._runtime(np.stack([cv2.resize(picture, (SIDE, SIDE)) for picture in pictures]))
        highlevel = to_numpy(partitions.highlevel_patches(partitions.global_features(*whole)))
        boxes = (squares / np.tile(size, 2)).astype(np.float32)
        return EncodedClip(boxes, confidence, spatial, temporal_mean, temporal_max, highlevel)

    def _window(self, clip: Clip) -> list[Frame]:
        """Exactly d frames: a short clip borrows from the one before, or repeats its last frame."""
        frames = (clip.before + clip.frames)[-self.shape.frames :]
        return frames + frames[-1:] * (self.shape.frames - len(frames))

    def _local(self, pictures: np.ndarray, squares: np.ndarray) -> list[np.ndarray]:
        frames, runtime, pooling = len(pictures), self._runtime, self._pooling
        step = max(1, runtime.batch // frames)
        parts = [[np.zeros((0, count, pooling.shape[1]), np.float32) for count in (49, frames - 1, frames - 1)]]
        for start in range(0, len(squares), step):
            crops = runtime.crops(pictures, squares[start : start + step], self._crop_pixels, SIDE)
            batches = [
                partitions.local_features(*runtime(crops[first : first + runtime.batch]), pooling)
                for first in range(0, len(crops), runtime.batch)
            ]
            features = library_of(batches[0]).concat(batches).reshape(-1, frames, *batches[0].shape[1:])
            pooled = (partitions.spatial_patches(features), *partitions.temporal_patches(features))
            parts.append([to_numpy(rows) for rows in pooled])
        return [np.concatenate(rows) for rows in zip(*parts, strict=True)]


class _ObjectReader(Reader):
    def __init__(self, extractor: ObjectExtractor, writer: BoxWriter) -> None:
        self._extractor = extractor
        self._writer = writer
        self._writing = Turns()

    def job(self, clip: Clip) -> Callable[[], Sight]:
        return partial(self._sight, clip, self._writing.next())

    def _sight(self, clip: Clip, writing: Turn) -> Sight:
        key = self._extractor.detection_frame(clip)
        with writing:
            detections = self._extractor.finder.find(clip, key)
            writing.wait()
            self._writer.add(key, detections)
        return self._extractor.sight(clip, detections)

    def finish(self) -> None:
        self._writer.finish()


def square_boxes(boxes: np.ndarray, margin: float, size: Size) -> np.ndarray:
    boxes = boxes.astype(np.float64)
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    reach = (boxes[:, 2:] - boxes[:, :2]).max(axis=1, keepdims=True) * (0.5 + margin)
    return np.hstack([centres - reach, centres + reach]).clip(0, np.tile(size, 2)).astype(int)
