"""The encoder's features of each window of 2 x 2 cells, kept up to date as the picture changes."""

from collections.abc import Callable, Sequence
from functools import partial

import cv2
import numpy as np

from ..backends.canvas import Features, canvas_for
from ..backends.runtime import Array, Runtime, to_numpy
from ..backends.turns import Turn, Turns
from .patches import Patches, Seen
from .whitening import whiten


class Windows:
    """For one timeline."""

    def __init__(
        self, runtime: Runtime, whitening: Sequence[Array], visible: np.ndarray, boxes: np.ndarray
    ) -> None:
        """`visible` has the numbers of the windows that are wanted, and `boxes` their places."""
        self._canvas = canvas_for(runtime)
        self._whitening = whitening
        self._visible = visible
        self._boxes = boxes
        self._painting, self._merging = Turns(), Turns()
        self._vectors = np.zeros((len(boxes), whitening[1].shape[1] + 1), np.float32)

    def job(self, picture: np.ndarray, changed: np.ndarray | None) -> Callable[[], Seen]:
        """Jobs are made in the pictures' order, and each must be run. See `Canvas.paint` for `changed`."""
        return partial(self._seen, picture, changed, self._painting.next(), self._merging.next())

    def _seen(self, picture: np.ndarray, changed: np.ndarray | None, painting: Turn, merging: Turn) -> Seen:
        with merging:
            with painting:
                if self._canvas.takes_turns:
                    painting.wait()
                features = self._canvas.paint(in_colour(picture), changed)
            rows = features.is_new[:-1] | features.is_new[1:]
            new = np.flatnonzero((rows[:, :-1] | rows[:, 1:]).ravel()[self._visible])
            whitened = to_numpy(whiten(window_sums(features, self._visible[new]), *self._whitening))
            merging.wait()
            self._vectors = vectors = self._vectors.copy()
            vectors[new] = whitened
        patches, visible = Patches(vectors, self._boxes), self._visible
        return Seen(patches, patches, lambda rows: to_numpy(window_sums(features, visible[rows])), places=visible)


def window_sums(features: Features, windows: np.ndarray) -> Array:
    """The windows are numbered row by row. The sums stay on the encoder's device."""
    columns = features.is_new.shape[1]
    first = windows + windows // (columns - 1)
    sums = features.cells[first]
    for step in (1, columns, columns + 1):
        sums += features.cells[first + step]
    return sums


def in_colour(picture: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB) if picture.ndim == 2 else picture
