"""The real-time extractor: one encoder pass and one sparse tracking pass for each clip, whatever the crowd."""

import math
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..errors import InputError, UsageError
from ..networks.encoder import Encoder
from ..networks.runtime import Array, library_of, to_numpy
from ..settings import DenseSettings
from ..threads import pipelined, spread
from ..video.clips import Clip, ClipShape
from ..video.frame import Frame, Size
from ..video.mask import Mask
from ..video.sampling import sample_clips
from ..video.source import Video
from .camera import CAMERA, view_of
from .motion import CELL, STEP, LastingSpeeds, motion_patches, speeds
from .patches import Observation, Patches
from .whitening import PARTS, whiten, whitening

SAMPLE_CLIPS = 64
FEW = 8  # of them, for the int8 ranges and the effect of compression
TRACKED_FRAMES = 5
# A picture is still while no 4 x 4 block differs by more grey levels from the last one encoded.
STILL = 5
# A still picture is encoded this often anyway, so that no score depends on a distant frame.
REFRESH_S = 4.0


@dataclass(frozen=True)
class _Job:
    clip: Clip
    picture: np.ndarray | None  # None if the scene is still


class DenseExtractor:
    encoder: Encoder

    def __init__(self, settings: DenseSettings, mask: Mask) -> None:
        self.mask = mask
        self.shape = ClipShape(3, settings.clip_s)
        self.learned: dict[str, np.ndarray] = {}
        self._settings = settings

    def prepare(self, videos: Sequence[Video]) -> None:
        """Fix the int8 ranges and the whitening."""
        settings = self._settings
        size = working_size(next(videos[0].frames()).aspect, settings.cells)
        pictures = sample_clips(videos, self.shape, SAMPLE_CLIPS, lambda _, clip: self._picture(clip.key, size))
        if max(float(picture.std()) for picture in pictures) < 1:
            raise InputError("The normal footage is blank: there is nothing in it to memorize.")
        few = slice(None, None, max(1, len(pictures) // FEW))
        self.encoder = Encoder.prepare(settings.encoder, settings.precision, size, lambda: pictures[few])
        self.encoder.runtime  # noqa: B018 (loaded here, or each worker would load its own)
        cells = spread(self._cells, pictures)
        compressed = spread(lambda picture: self._cells(_compressed(picture)), pictures[few])
        noise = np.concatenate(compressed) - np.concatenate(cells[few])
        self.learned = whitening(cells, noise, settings.dimensions)

    def observe(self, clips: Iterable[Clip], video: Video | None) -> Generator[Observation, None, None]:
        self._whitening  # noqa: B018 (as above)
        look: dict[str, Patches] = {}
        lasting = LastingSpeeds()
        with closing(pipelined(self._observe, self._jobs(clips))) as observations:
            for seen in observations:
                look = {name: seen.query.get(name) or look[name] for name in ("appearance", "scene", CAMERA)}
                motion = seen.memorize["motion"] + lasting.of(seen.query["motion"], seen.span.duration_s)
                yield Observation(seen.span, look | {"motion": motion}, seen.query | look)

    def _jobs(self, clips: Iterable[Clip]) -> Iterator[_Job]:
        size = self.encoder.record.size
        encoded, period = None, None
        for clip in clips:
            picture = self._picture(clip.key, size)
            blocks = cv2.resize(picture, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
            now = clip.key.time_s // REFRESH_S
            if encoded is not None and now == period and cv2.absdiff(blocks, encoded).max() <= STILL:
                yield _Job(clip, None)
            else:
                encoded, period = blocks, now
                yield _Job(clip, picture)

    def _observe(self, job: _Job) -> Observation:
        if job.picture is None:
            # Whatever could be tracked through the clip would have shown in its middle frame.
            return Observation(job.clip.span, *({"motion": patches} for patches in self._standstill))
        size = self.encoder.record.size
        cells = to_numpy(whiten(self._windows(job.picture), *self._whitening))[self._visible]
        # Extremes say what is in the scene. A mean would mostly say how it was lit and compressed.
        extremes = np.concatenate([cells.max(axis=0), cells.min(axis=0)])
        look = {
            "appearance": Patches(cells, self._boxes),
            "scene": Patches.of_frame(extremes[None]),
            CAMERA: view_of(job.clip.key.gray(size), self.mask),
        }
        frames = _tracked_frames(job.clip)
        pictures = [self.mask.paint(frame.gray(size)) for frame in frames]
        memorize, query = motion_patches(speeds(pictures, [frame.time_s for frame in frames]), self._grid(1))
        return Observation(job.clip.span, look | {"motion": memorize}, look | {"motion": query})

    def _picture(self, frame: Frame, size: Size) -> np.ndarray:
        # In colour, every new jacket is a novelty, and so is every drift of the white balance.
        picture = frame.rgb(size) if self._settings.colour else cv2.cvtColor(frame.gray(size), cv2.COLOR_GRAY2RGB)
        return self.mask.paint(picture)

    def _cells(self, picture: np.ndarray) -> np.ndarray:
        return to_numpy(self._windows(picture))[self._visible]

    def _windows(self, picture: np.ndarray) -> Array:
        """Both layers' sum over each window of 2 x 2 cells, left on the encoder's device."""
        layer2, layer3 = (layer[0] for layer in self.encoder.runtime(picture[None]))
        layer2 = layer2[::2] + layer2[1::2]
        layer2 = (layer2[:, ::2] + layer2[:, 1::2]) / 4
        rows = [layer[:-1] + layer[1:] for layer in (layer2, layer3)]
        windows = library_of(layer3).concat([row[:, :-1] + row[:, 1:] for row in rows], axis=2)
        return windows.reshape(-1, windows.shape[2])

    def _grid(self, span: int) -> np.ndarray:
        columns, rows = (side // CELL for side in self.encoder.record.size)
        y, x = np.mgrid[: rows - span + 1, : columns - span + 1].reshape(2, -1)
        return (np.column_stack([x, y, x + span, y + span]) / (columns, rows, columns, rows)).astype(np.float32)

    @cached_property
    def _whitening(self) -> list[Array]:
        runtime = self.encoder.runtime
        return [runtime.hold(self.learned[name]) for name in PARTS]

    @cached_property
    def _standstill(self) -> tuple[Patches, Patches]:
        width, height = self.encoder.record.size
        return motion_patches(np.zeros((height // STEP, width // STEP), np.float32), self._grid(1))

    @cached_property
    def _visible(self) -> np.ndarray:
        visible = ~self.mask.hides(self._grid(2))
        if not visible.any():
            raise UsageError("The ignored regions leave too little of the picture to look at.")
        return visible

    @cached_property
    def _boxes(self) -> np.ndarray:
        return self._grid(2)[self._visible]


def working_size(aspect: float, cells: int) -> Size:
    """About `cells` square cells, so that every resolution of a scene becomes the same picture."""
    rows = min(max(2, round(math.sqrt(cells / aspect))), cells // 2)
    return max(2, round(rows * aspect)) * CELL, rows * CELL


def _compressed(picture: np.ndarray) -> np.ndarray:
    return cv2.imdecode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 25])[1], cv2.IMREAD_COLOR)


def _tracked_frames(clip: Clip) -> list[Frame]:
    """Evenly spaced from the end of the previous clip to the end of this one, whatever the frame rate."""
    frames = clip.before[-max(1, 3 - len(clip.frames)) :] + clip.frames
    picks = np.linspace(0, len(frames) - 1, min(TRACKED_FRAMES, len(frames))).round().astype(int)
    return [frames[pick] for pick in picks]
