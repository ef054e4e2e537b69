"""Bringing a picture's gain and gamma back into the range that the normal footage had."""

from collections.abc import Sequence

import cv2
import numpy as np

from .grid import CELL

# A cell's usual brightness leaves out this share of the sample at either end, which is where passers-by are.
PASSING = 0.1
SLACK = 0.04  # this and the next are in natural logarithms
GAINS = (-0.9, 2.3)  # beyond these, a picture holds too little to bring back
GAMMAS = (0.4, 2.5)
BURNT_OUT = np.log(240)  # darkening cannot bring back what most of a picture has lost at this brightness
SHOULDER = 128  # the grey level above which what would burn out is squeezed instead

_GREYS = np.log(np.arange(256, dtype=np.float32) + 1)


def usual_light(pictures: Sequence[np.ndarray]) -> np.ndarray:
    """The darkest and the brightest that each cell of these pictures usually is."""
    cells = [_brightness(picture) for picture in pictures]
    return np.quantile(cells, [PASSING, 1 - PASSING], axis=0).astype(np.float32)


class Exposure:
    def __init__(self, usual: np.ndarray, ignored: np.ndarray) -> None:
        """`ignored` is by cell."""
        self._cells = np.flatnonzero(~ignored)[np.argsort(usual.sum(axis=0)[~ignored])]  # from dark to bright
        darkest, brightest = usual.reshape(2, -1)[:, self._cells]
        self._limits = darkest - SLACK, brightest + SLACK

    def curve(self, picture: np.ndarray) -> np.ndarray | None:
        """A new value for each grey level, or None in familiar light."""
        cells = _brightness(picture).ravel()[self._cells]
        wanted = cells.clip(*self._limits) - cells
        if np.count_nonzero(wanted) <= max(1, len(wanted) / 4) or _median(cells) > BURNT_OUT:
            return None
        return _tone_curve(cells, wanted, int(picture.max()))


def _tone_curve(cells: np.ndarray, wanted: np.ndarray, brightest: int) -> np.ndarray | None:
    """It follows the medians of what the darker and the brighter half of the cells need, so no object moves it."""
    half = (len(cells) + 1) // 2
    dark, dark_gain, bright, bright_gain = map(_median, (cells[:half], wanted[:half], cells[half:], wanted[half:]))
    if dark_gain == bright_gain == 0:
        return None
    gain = np.clip((dark_gain + bright_gain) / 2, *GAINS)
    gamma = np.clip(1 + (bright_gain - dark_gain) / max(bright - dark, 0.05), *GAMMAS)
    middle = (dark + bright) / 2
    curve = np.exp(middle + gain + gamma * (_GREYS - middle)) - 1
    if (top := curve[brightest]) > 255:
        # Under a cloud the ground needs more light, but the sky must not burn out.
        curve = np.interp(curve, [0, SHOULDER, top], [0, SHOULDER, 255])
    return curve.round().clip(0, 255).astype(np.uint8)


def _median(values: np.ndarray) -> float:
    """NumPy's own takes ten times as long for so few."""
    ordered = np.sort(values)
    return (ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2


def _brightness(picture: np.ndarray) -> np.ndarray:
    cells = cv2.resize(picture, None, fx=1 / CELL, fy=1 / CELL, interpolation=cv2.INTER_AREA)
    return np.log(np.atleast_3d(cells).mean(axis=2, dtype=np.float32) + 1)
