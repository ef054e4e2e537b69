"""What signals give, and all that later stages know of them."""

from dataclasses import dataclass

import numpy as np

WHOLE_FRAME = np.array([[0, 0, 1, 1]], np.float32)


@dataclass(frozen=True)
class Patches:
    vectors: np.ndarray
    boxes: np.ndarray  # x1, y1, x2, y2 in fractions of the frame

    @classmethod
    def of_frame(cls, vectors: np.ndarray) -> "Patches":
        return cls(vectors, WHOLE_FRAME.repeat(len(vectors), axis=0))

    def __add__(self, other: "Patches") -> "Patches":
        return Patches(np.concatenate([self.vectors, other.vectors]), np.concatenate([self.boxes, other.boxes]))

    def __getitem__(self, rows: np.ndarray) -> "Patches":
        return Patches(self.vectors[rows], self.boxes[rows])


@dataclass(frozen=True)
class Seen:
    """One signal's patches of one clip. What is memorized may be pooled otherwise than what is queried."""

    memorize: Patches
    query: Patches

    @classmethod
    def of(cls, patches: Patches) -> "Seen":
        return cls(patches, patches)
