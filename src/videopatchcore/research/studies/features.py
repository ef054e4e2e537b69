"""Every variant's patches from one pass of the encoder, cached for each video."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...backends.backend import Backend
from ...errors import InputError
from ...progress import Advance
from ...signals.extractor import Options, View
from ...signals.presets import Paper
from ...signals.published import partitions
from ...signals.published.objects import EncodedClip
from ...signals.published.settings import ObjectSettings
from ...storage import replacing
from ...video.clips import Clip, cut_clips
from ...video.mask import Mask, Region
from ...video.source import Video, stamp_of
from ...video.timeline import Timeline, warn_or_raise
from ...workspace import key_of

POOLINGS = ("split", "head", "random")
BY_OBJECT = ("confidence", "spatial", "temporal_mean", "temporal_max")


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
    def load(cls, path: Path) -> Features:
        with np.load(path) as arrays:
            return cls(**arrays)


def all_poolings(available: int, channels: int) -> np.ndarray:
    """What follows pooling treats channels apart, so the three can ride through it together."""
    identity = np.eye(available, dtype=np.float32)
    drawn = np.random.default_rng(0).choice(available, channels, replace=False)
    return np.hstack([partitions.split_pooling(available, channels), identity[:, :channels], identity[:, drawn]])


class FeatureCache:
    def __init__(
        self,
        folder: Path,
        settings: Paper,
        train: Sequence[Video],
        ignore: Sequence[Region],
        backend: Backend,
        options: Options,
        every: int,
    ) -> None:
        first = next(train[0].frames())
        view = View(first.size, first.aspect)
        self.basis = settings.basis(train, view, Mask.of(ignore, view.size), backend, options)
        self._extractor = settings.open(self.basis, backend, options, all_poolings)
        self._folder = folder
        self._settings = settings
        self._pool = backend.pool
        self._options = options
        self._every = every

    def file_of(self, video: Video, advance: Advance) -> Path:
        path = self._folder / f"{self._key(video)}.npz"
        if path.exists():
            advance(video.header().duration_s or 0)
        else:
            features = self._extract(video, advance)
            with replacing(path) as draft, draft.open("wb") as file:
                np.savez(file, **vars(features))
        return path

    def _key(self, video: Video) -> str:
        return key_of(
            # The other settings act after extraction.
            self._settings.model_dump(include=set(ObjectSettings.model_fields)),
            self.basis.digest(),
            self._every,
            stamp_of(video),
            self._settings.stamp(video, self._options),
        )

    def _extract(self, video: Video, advance: Advance) -> Features:
        extractor, shape = self._extractor, self._extractor.shape
        frames: list[tuple[int, float, int]] = []
        encoded: list[EncodedClip] = []
        waiting: list[tuple[Clip, np.ndarray]] = []
        clips = cut_clips(Timeline.of(video).frames(warn_or_raise), shape)
        for number, clip in enumerate(clip for clip in clips if len(clip.frames) == shape.frames):
            frames.extend((frame.index, frame.time_s, number // self._every) for frame in clip.frames)
            advance(clip.span.duration_s)
            if number % self._every == 0:
                waiting.append((clip, extractor.finder.find(clip, extractor.detection_frame(clip))))
            if len(waiting) == 4 * self._pool.workers:
                encoded += self._pool.spread(lambda job: extractor.encode(*job), waiting)
                waiting = []
        encoded += self._pool.spread(lambda job: extractor.encode(*job), waiting)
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
