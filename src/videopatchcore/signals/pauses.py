"""Movement that is missing: in one place that always has some, or in the whole picture at once."""

import cv2
import numpy as np

from ..memory.bank import Capacity
from .extractor import Sight
from .grid import cell_boxes
from .patches import WHOLE_FRAME, Patches, Seen, centres
from .signal import Contrast, OpenShare, Positive, Strongest
from .stillness import LONGEST_S, Busy, Stillness, changed_cells


class _Pause(Strongest):
    """A patch starts with the logarithm of a pause, so a distance is the ratio to the longest normal one."""

    floor: Positive = 5
    least: Positive = 0.147  # a ratio of 2.2
    softness: Positive = 0.003
    brief_s: Positive = 3  # added to every pause, so that short ones all count alike

    def see_still(self, sight: Sight) -> Seen | None:
        return self.see(sight)

    def contrast(self, flagged: np.ndarray, normal: np.ndarray) -> Contrast:
        now_s, longest_s = (abs(np.exp(vector[0]) - self.brief_s) for vector in (flagged, normal))
        return Contrast(f"It has stood still for {now_s:.0f} s. The longest normal pause is {longest_s:.0f} s.")

    def _lengths(self, paused_s: np.ndarray) -> np.ndarray:
        return np.log(paused_s + self.brief_s).astype(np.float32)[:, None]


class Stoppage(_Pause):
    name = "stoppage"
    headline = "Standstill"
    meaning = "A part of the picture that always moves has stood still for longer than it normally does."
    needs = ("busy", "median")

    place: Positive = 2  # the distance across the whole frame
    held_up: OpenShare = 0.3  # of the busy cells nearby, which must show something that the usual picture lacks

    def see(self, sight: Sight) -> Seen:
        stillness, busy = sight.stillness, sight.busy
        if not (stillness and busy):
            return Seen.of(Patches.none(3))
        boxes, paused_s = cell_boxes(sight.size)[busy.cells.ravel()], stillness.paused_s[busy.cells]
        places = self.place * centres(boxes)
        patches = Patches(np.hstack([self._lengths(paused_s.clip(max=LONGEST_S)), places]), boxes)
        is_asked = (paused_s > 0) & (paused_s < LONGEST_S) & (not stillness.may_be_frozen)
        if is_asked.any():
            is_asked &= self._held_up(stillness, busy)[busy.cells]
        return Seen(patches, patches[is_asked], settled=boxes[is_asked & (paused_s > LONGEST_S - 2)])

    def _held_up(self, stillness: Stillness, busy: Busy) -> np.ndarray:
        """A belt or a fan that stops shows what used to pass. A road that is empty for once shows the road."""
        differing = changed_cells(stillness.blocks, busy.blocks) & busy.cells
        near, all_near = (cv2.blur(cells.astype(np.float32), (7, 7)) for cells in (differing, busy.cells))
        return differing & (near >= self.held_up * all_near)


class Frozen(_Pause):
    name = "frozen"
    headline = "Picture frozen"
    meaning = "All movement stopped at once, and the camera has sent the same picture since. Nothing can be judged."
    is_fault = True

    def see(self, sight: Sight) -> Seen:
        assert sight.stillness
        patches = Patches(self._lengths(np.array([frozen_s := sight.stillness.frozen_s])), WHOLE_FRAME)
        return Seen(patches, patches if frozen_s else Patches.none(1))

    def capacity(self, usual: Capacity) -> Capacity:
        return Capacity(rows=256)
