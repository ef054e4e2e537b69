"""When a picture is worth the encoder's time, and which parts of it."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..backends.canvas import BLOCK, reached
from .stillness import CHANGED, Stillness, cells_with

# Even a still picture is encoded whole this often, so that no score depends on a distant frame.
REFRESH_S = 16.0
# A block is encoded again once it differs by more grey levels than this from how it last was.
STALE = 8
# A picture in which more than this many cells have changed is encoded at once. With fewer it waits for `glance_s`.
MUCH = 32
# What stands is looked at this often, and first after this much footage.
STANDING_EVERY_S = 16 / 15
FIRST_STANDING_S = 0.7


@dataclass(frozen=True)
class Glance:
    changed: np.ndarray | None  # which blocks, unless all is to be encoded anew
    standing: np.ndarray | None  # which windows stand, if it is time to say


class Glances:
    """For one stretch of footage without a gap."""

    def __init__(self, glance_s: float, *, watches_standing: bool) -> None:
        self._glance_s = glance_s
        self._watches_standing = watches_standing
        self._encoded = np.zeros(0, np.uint8)  # each block as it last was encoded
        self._last, self._time_s = np.zeros(0), 0.0  # the blocks at the last glance
        self._standing, self._standing_s = np.zeros(0, bool), 0.0  # the last windows that were given out

    def must_refresh(self, time_s: float) -> bool:
        return not self._encoded.size or _has_passed(REFRESH_S, self._time_s, time_s)

    def next(self, stillness: Stillness, blocks: np.ndarray, time_s: float) -> Glance | None:
        """`blocks` are in colour if the encoder's picture is. They can be the last ones again."""
        must_refresh, standing = self.must_refresh(time_s), None
        is_standing_due = _has_passed(STANDING_EVERY_S, self._standing_s, time_s) or not self._standing.any()
        if self._watches_standing and (must_refresh or is_standing_due):
            can_tell = stillness.seen_s >= FIRST_STANDING_S and not stillness.may_be_frozen
            standing = stillness.standing_windows & can_tell
        stands_otherwise = standing is not None and not np.array_equal(standing, self._standing)
        if not (must_refresh or stands_otherwise or self._has_changed_enough(blocks, time_s)):
            return None
        self._last, self._time_s = blocks, time_s
        if standing is not None:
            self._standing, self._standing_s = standing, time_s
        if must_refresh or not self._glance_s:
            self._encoded = blocks.copy()
            return Glance(None, standing)
        changed = self._differences(blocks) > STALE
        again = reached(changed, BLOCK)
        self._encoded[again] = blocks[again]
        return Glance(changed, standing)

    def _has_changed_enough(self, blocks: np.ndarray, time_s: float) -> bool:
        if blocks is self._last or not self._glance_s:
            return blocks is not self._last
        differences = self._differences(blocks)
        if differences.max() <= STALE:
            return False
        return _has_passed(self._glance_s, self._time_s, time_s) or cells_with(differences > CHANGED).sum() > MUCH

    def _differences(self, blocks: np.ndarray) -> np.ndarray:
        differences = cv2.absdiff(blocks, self._encoded)
        return differences.max(axis=2) if differences.ndim == 3 else differences


def _has_passed(period_s: float, since_s: float, time_s: float) -> bool:
    """By fixed periods of the timeline, so that it does not matter where reading began."""
    return (time_s + 1e-6) // period_s != (since_s + 1e-6) // period_s
