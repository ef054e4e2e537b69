"""Every variant's patches from one pass of the encoder, cached for each video."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...extractors import partitions
from ...extractors.boxes import BoxFiles
from ...extractors.objects import ObjectExtractor
from ...extractors.patches import extractor_stamp
from ...model.reading import warn_of_gap
from ...progress import Advance
from ...settings import ObjectSettings
from ...storage import replacing
from ...video.clips import Clip, cut_clips
from ...video.mask import Mask
from ...video.source import EVERYTHING, Video, stamp_of
from ...workspace import key_of

POOLINGS = ("split", "head", "random")
BY_OBJECT = ("confidence", "spatial", "temporal_mean", "temporal_max")
# They act after extraction. Every other setting is part of the cache's key.
LATER = {"coreset_ratio", "coreset_scope", "power", "spatial_weight", "local_weight", "sigma_frames"}


@dataclass(frozen=True)
class Features:
    """One video. Patch tables are (object or clip, patch, channel), with each pooling's channels side by side."""

    frames: np.ndarray  # of whole clips
    times_s: np.ndarray
    clip_of_frame: np.ndarray  # in a thinned run, the latest clip that was encoded
    clip_of_object: np.ndarray
    confidence: np.ndarray
    spatial: np.ndarray
    temporal_mean: np.ndarray
    temporal_max: np.ndarray
    highlevel: np.ndarray

    @classmethod
    def load(cls, path: Path) -> "Features":
        with np.load(path) as arrays:
            return cls(**arrays)


def all_poolings(available: int, channels: int) -> np.ndarray:
    """What follows pooling treats channels apart, so the three can ride through it together."""
    identity = np.eye(available, dtype=np.float32)
    drawn = np.random.default_rng(0).choice(available, channels, replace=False)
    return np.hstack([partitions.split_pooling(available, channels), identity[:, :channels], identity[:, drawn]])


class FeatureCache:
    def __init__(self, folder: Path, settings: ObjectSettings, box_files: BoxFiles, every: int) -> None:
        self.extractor = ObjectExtractor(settings, Mask.of([], (1, 1)), box_files, all_poolings)
        self._folder = folder
        self._settings = settings
        self._box_files = box_files
        self._every = every

    def file_of(self, video: Video, advance: Advance) -> Path:
        path = self._folder / f"{self._key(video)}.npz"
        if path.exists():
            advance(video.duration_s() or 0)
        else:
            features = self._extract(video, advance)
            with replacing(path) as draft, draft.open("wb") as file:
                np.savez(file, **vars(features))
        return path

    def _key(self, video: Video) -> str:
        return key_of(
            self._settings.model_dump(exclude=LATER),
            extractor_stamp(self.extractor),
            self._every,
            stamp_of(video),
            self._box_files.stamp(video),
        )

    def _extract(self, video: Video, advance: Advance) -> Features:
        shape = self.extractor.shape
        frames: list[tuple[int, float, int]] = []

        def clips() -> Iterator[Clip]:
            cut = cut_clips(video.frames(EVERYTHING, warn_of_gap), shape)
            for number, clip in enumerate(clip for clip in cut if len(clip.frames) == shape.frames):
                frames.extend((frame.index, frame.time_s, number // self._every) for frame in clip.frames)
                advance(clip.span.duration_s)
                if number % self._every == 0:
                    yield clip

        encoded = list(self.extractor.encode(clips(), video))
        if not encoded:
            raise InputError(f"{video.name} is shorter than one clip of {shape.frames} frames.")
        indices, times_s, clip_of_frame = map(np.array, zip(*frames, strict=True))
        return Features(
            indices,
            times_s,
            clip_of_frame,
            np.repeat(np.arange(len(encoded)), [len(clip.confidence) for clip in encoded]),
            highlevel=np.stack([clip.highlevel for clip in encoded]),
            **{name: np.concatenate([getattr(clip, name) for clip in encoded]) for name in BY_OBJECT},
        )
