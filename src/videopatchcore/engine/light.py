"""Telling a change of light from a camera that can no longer see."""

import math
from collections import deque
from enum import Enum, auto

import cv2
import numpy as np

from ..signals.landmarks import SIZE, TILES
from ..video.clips import Span
from ..video.mask import Mask

# The light has changed if most of the picture has by this much, in natural logarithms, and abruptly if it took no
# longer than the second figure. It then counts as new for the third.
CHANGED = 0.15
ABRUPT_S = 2.0
NEW_FOR_S = 15.0
ONE_WAY = 0.75  # the share of the picture that a plain change of light makes brighter, or darker
# Grey levels beyond which most of a picture is black or white.
BLACK, WHITE = 40, 220
# A camera can take this long to switch to infrared and find its exposure.
ADAPTING_S = 8.0
MOMENT_S = 2.0


class Condition(Enum):
    CLEAR = auto()
    UPSET = auto()  # most of the picture has just changed, but not all one way: something large may be in it
    NEW_LIGHT = auto()
    ADAPTING = auto()  # black or white, so far for no longer than a change of light explains
    FAULT = auto()
    UNCOVERED = auto()  # the light is as before, so what passed for adapting was a fault

    @property
    def sees(self) -> bool:
        return self not in (Condition.ADAPTING, Condition.FAULT)

    @property
    def is_new(self) -> bool:
        return self in (Condition.UPSET, Condition.NEW_LIGHT)


class LightWatcher:
    def __init__(self) -> None:
        self._before: deque[tuple[float, np.ndarray]] = deque()  # the last clips in which the camera could see
        self._changed_s = self._lit_s = -math.inf
        self._blind_s = 0.0
        self._is_fault = False
        self._thumbnail = self._brightness = np.zeros(0)  # a still picture's comes again

    @property
    def is_long_blind(self) -> bool:
        return self._blind_s >= MOMENT_S

    def add(self, span: Span, thumbnail: np.ndarray, mask: Mask, *, sees: bool) -> Condition:
        if thumbnail is not self._thumbnail:
            self._thumbnail, self._brightness = thumbnail, _brightness(thumbnail, mask)
        brightness = self._brightness
        if not sees:
            self._blind_s += span.duration_s
            is_extreme = not BLACK < np.median(brightness) < WHITE
            is_first = self._blind_s == span.duration_s
            # Between black and white, a picture or two can be anything.
            self._is_fault |= self._blind_s > ADAPTING_S if is_extreme else is_first or self._blind_s > MOMENT_S
            return Condition.FAULT if self._is_fault else Condition.ADAPTING

        light = np.log(brightness + np.float32(8))
        if self._before and len(self._before[0][1]) != len(light):
            self._before.clear()  # another model, which ignores other regions
        steps = light - self._before[0][1] if self._before else np.zeros(1)
        brighter, darker = (np.count_nonzero(each > CHANGED) / len(steps) for each in (steps, -steps))
        changed = brighter + darker > 0.5
        if max(brighter, darker) >= ONE_WAY or (changed and self._blind_s):
            self._lit_s = span.start_s
        was_covered = self.is_long_blind and not changed
        self._blind_s, self._is_fault = 0.0, False
        self._before.append((span.start_s, light))
        while self._before[0][0] < span.start_s - ABRUPT_S:
            self._before.popleft()
        if changed:
            self._changed_s = span.start_s
        if was_covered:
            return Condition.UNCOVERED
        if span.start_s - self._lit_s < NEW_FOR_S:
            return Condition.NEW_LIGHT
        return Condition.UPSET if span.start_s - self._changed_s < NEW_FOR_S else Condition.CLEAR


def _brightness(thumbnail: np.ndarray, mask: Mask) -> np.ndarray:
    """Of each tile's pixels that are not ignored, for the tiles that have any."""
    if not mask.at(SIZE).any():
        return cv2.resize(thumbnail.astype(np.float32), TILES, interpolation=cv2.INTER_AREA).ravel()
    seen = (~mask.at(SIZE)).astype(np.float32)
    sums, shares = (cv2.resize(each, TILES, interpolation=cv2.INTER_AREA) for each in (thumbnail * seen, seen))
    return sums[shares > 0] / shares[shares > 0] if shares.any() else thumbnail.ravel()
