"""An extractor does the costly work on a clip once, for all of a model's signals."""

import hashlib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from ..backends.encoder import Encoder
from ..video.clips import Clip, ClipShape
from ..video.frame import Frame, Size
from ..video.mask import Mask
from .landmarks import thumbnail
from .patches import Seen
from .stillness import Busy, Stillness

# Options of one run that only some extractors take, by their names in the Python API.
Options = Mapping[str, Any]


@dataclass(frozen=True)
class View:
    """The picture that a model was fitted on."""

    size: Size
    aspect: float


@dataclass(frozen=True)
class Basis:
    """What an extractor takes from a sample of the normal footage, before anything is memorized."""

    view: View
    mask: Mask
    encoder: Encoder
    arrays: dict[str, np.ndarray]

    def digest(self) -> str:
        """With the settings, this decides what features an extractor gives."""
        digest = hashlib.sha256(repr(self.encoder.record).encode() + (self.encoder.int8_graph or b""))
        for array in (self.mask.ignored, *self.arrays.values()):
            digest.update(array.tobytes())
        return digest.hexdigest()


@dataclass(frozen=True)
class Sight:
    """A clip as signals get it."""

    clip: Clip
    mask: Mask
    size: Size  # at which its frames are cheap to ask for in grey
    features: dict[str, Seen]  # the extractor's
    still: bool = False  # nothing has changed since the clip before, and there are no features
    curve: np.ndarray | None = None  # brings its grey levels into the light of the normal footage
    stillness: Stillness | None = None  # from an extractor that divides the picture into cells
    busy: Busy | None = None  # likewise, if any cell is
    # What one signal has worked out for others to use, by whatever did.
    shared: dict[object, np.ndarray | None] = field(default_factory=dict)

    def gray(self, frame: Frame) -> np.ndarray:
        picture = frame.gray(self.size)
        return picture if self.curve is None else cv2.LUT(picture, self.curve)

    @cached_property
    def thumbnail(self) -> np.ndarray:
        """In grey and in its own light, with the ignored regions painted over."""
        return self.mask.paint(thumbnail(self.clip.key.gray(self.size)))


class Reader:
    """An extractor at work on one timeline."""

    def job(self, clip: Clip) -> Sight | Callable[[], Sight]:
        """Called for each clip in order. It gives a still sight, or work for a worker. The first is never still."""
        raise NotImplementedError

    def finish(self) -> None:
        """Called after the last clip."""


class Extractor:
    shape: ClipShape
    history_s: float = 0.0  # how far back the footage lies that a clip's features can depend on

    def reader(self, whole: Collection[int] = ()) -> Reader:
        """`whole` has the numbers of the segments that it will be shown from start to end."""
        raise NotImplementedError

    def adopt(self, portable: np.ndarray) -> np.ndarray:
        """This fit's vectors of looks, from those that `Seen.portable` gave under any fit."""
        return portable.astype(np.float32)
