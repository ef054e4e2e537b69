"""What every extractor gives, and all that later stages know of it."""

import hashlib
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..networks.encoder import Encoder
from ..video.clips import Clip, ClipShape, Span
from ..video.mask import Mask
from ..video.source import Video

WHOLE_FRAME = np.array([[0, 0, 1, 1]], np.float32)


@dataclass(frozen=True)
class Patches:
    vectors: np.ndarray
    boxes: np.ndarray  # x1, y1, x2, y2 in fractions of the frame

    @classmethod
    def of_frame(cls, vectors: np.ndarray) -> "Patches":
        return cls(vectors, WHOLE_FRAME.repeat(len(vectors), axis=0))

    def __add__(self, other: "Patches") -> "Patches":
        if not len(other.vectors):
            return self
        return Patches(np.concatenate([self.vectors, other.vectors]), np.concatenate([self.boxes, other.boxes]))

    def __getitem__(self, rows: np.ndarray) -> "Patches":
        return Patches(self.vectors[rows], self.boxes[rows])


@dataclass(frozen=True)
class Observation:
    """One clip's patches, by memory. Where nothing changed, the previous clip's `Patches` come again."""

    span: Span
    memorize: dict[str, Patches]
    query: dict[str, Patches]


class Extractor(Protocol):
    encoder: Encoder
    mask: Mask
    shape: ClipShape
    learned: dict[str, np.ndarray]  # what it took from the normal footage, besides the encoder's ranges

    def observe(self, clips: Iterable[Clip], video: Video | None) -> Generator[Observation, None, None]:
        """`video` is where the clips come from, and None for a camera."""


def extractor_stamp(extractor: Extractor) -> str:
    """With the settings, this decides what patches an extractor gives."""
    digest = hashlib.sha256(repr(extractor.encoder.record).encode() + (extractor.encoder.int8_graph or b""))
    for array in (extractor.mask.ignored, *extractor.learned.values()):
        digest.update(array.tobytes())
    return digest.hexdigest()
