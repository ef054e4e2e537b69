"""What signals give, and all that later stages know of them."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

WHOLE_FRAME = np.array([[0, 0, 1, 1]], np.float32)
NO_BOXES = np.zeros((0, 4), np.float32)


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


@dataclass(frozen=True)
class Patches:
    vectors: np.ndarray
    boxes: np.ndarray  # x1, y1, x2, y2 in fractions of the frame

    @classmethod
    def of_frame(cls, vectors: np.ndarray) -> Patches:
        return cls(vectors, WHOLE_FRAME.repeat(len(vectors), axis=0))

    @classmethod
    def none(cls, dimensions: int) -> Patches:
        return cls(np.zeros((0, dimensions), np.float32), NO_BOXES)

    @property
    def are_placeless(self) -> bool:
        """Whether they describe the picture as a whole."""
        return len(self.boxes) > 0 and self.boxes[[0, -1]].tolist() == 2 * WHOLE_FRAME.tolist()

    def __add__(self, other: Patches) -> Patches:
        return Patches(np.concatenate([self.vectors, other.vectors]), np.concatenate([self.boxes, other.boxes]))

    def __getitem__(self, rows: np.ndarray) -> Patches:
        return Patches(self.vectors[rows], self.boxes[rows])


@dataclass(frozen=True)
class Seen:
    """One signal's patches of one clip. What is memorized may be pooled otherwise than what is queried."""

    memorize: Patches
    query: Patches
    before_fit: Callable[[np.ndarray], np.ndarray] | None = None  # for query vectors that depend on the fit
    parts: np.ndarray | None = None  # the boxes of what a patch of the whole picture was made from
    places: np.ndarray | None = None  # a number for each patch, where they mostly come again unchanged
    settled: np.ndarray = field(default_factory=lambda: NO_BOXES)  # the boxes of patches that it is about to drop

    @classmethod
    def of(cls, patches: Patches) -> Seen:
        return cls(patches, patches)

    def portable(self, rows: np.ndarray) -> np.ndarray:
        """Those query vectors, in a form that holds under another fit."""
        return self.before_fit(rows) if self.before_fit else self.query.vectors[rows]

    def only(self, chosen: np.ndarray) -> Seen:
        """Some of the query patches, to be memorized as they are."""
        own, patches = np.flatnonzero(chosen), self.query[chosen]
        places = None if self.places is None else self.places[own]
        return Seen(patches, patches, lambda rows: self.portable(own[rows]), places=places)
