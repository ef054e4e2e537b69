"""How long each part of the picture has stood still, by its grey levels alone."""

from collections import deque
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..backends.canvas import BLOCK

# A cell has changed if one of its blocks has by this many grey levels.
CHANGED = 12
# A cell stands if it looked as it does now for this long on end, within that many seconds. So what sways never
# stands, and a passer-by interrupts nothing.
STANDS_FOR_S = 3.0
STANDING_S = 6.0
# A cell is busy if it moves in this share of normal clips, and something in it or beside it in that share.
OFTEN = 0.25
BUSY = 0.6
SLACK_S = 0.002  # so that rounding never decides whether a clip is just inside such a time
LONGEST_S = 90.0  # no pause is counted further
# A picture freezes, and does not just come to rest, if this many cells have moved in each of that many clips, and
# all stop at once.
BUSY_CELLS = 6
BUSY_CLIPS = 3
NARROW = 1 / 3  # of the picture's width
# In grey levels: most clips then differ from the one before by less on average, and no block ever does by more.
NOISELESS = 0.02
REENCODED = 6


@dataclass(frozen=True)
class Stillness:
    """`standing` and `paused_s` are rows x columns of cells."""

    blocks: np.ndarray  # the picture
    time_s: float
    earlier: tuple[tuple[float, np.ndarray], ...]  # the last pictures, with their times
    paused_s: np.ndarray  # since anything moved in the cell or beside it
    frozen_s: float
    seen_s: float  # of footage without a gap

    @cached_property
    def standing(self) -> np.ndarray:
        """While there is less footage than a cell has to stand for, all of it will do."""
        if self.earlier[0][1] is self.blocks:
            return np.ones(self.paused_s.shape, bool)
        changes = changed_cells(np.array([each for _, each in self.earlier]), self.blocks)
        needed = max(1, sum(time_s >= self.time_s - STANDS_FOR_S - SLACK_S for time_s, _ in self.earlier))
        so_far = np.zeros((len(changes) + 1, *self.paused_s.shape), np.int16)
        np.cumsum(changes, axis=0, out=so_far[1:])
        return (so_far[needed:] == so_far[:-needed]).any(axis=0)

    @property
    def moving_windows(self) -> np.ndarray:
        return ~_windows(self.standing)

    @property
    def standing_windows(self) -> np.ndarray:
        """Without those that something is passing, since a network sees beyond the window that it describes."""
        return _windows(self.standing & (self.paused_s > 0))

    @property
    def may_be_frozen(self) -> bool:
        """Everything stands then, and none of it is worth an event of its own."""
        return 0 < self.frozen_s < STANDING_S


@dataclass(frozen=True)
class Busy:
    """Where the normal footage nearly always moves."""

    cells: np.ndarray
    blocks: np.ndarray  # its median picture, in which whatever moves is gone or blurred

    @classmethod
    def of(cls, firsts: np.ndarray, lasts: np.ndarray) -> Busy:
        """From the blocks at both ends of a sample of clips."""
        moved = changed_cells(firsts, lasts)
        cells = (moved.mean(axis=0) >= OFTEN) & (np.mean([beside(each) for each in moved], axis=0) >= BUSY)
        return cls(cells, np.median(lasts, axis=0).astype(np.uint8))


class StillnessWatcher:
    """Takes one picture of each clip, from `first` on, until there is a gap."""

    def __init__(self, first: np.ndarray, time_s: float) -> None:
        self._start_s = time_s
        self._earlier = deque([(time_s, first)])
        self._moved_s = np.full(changed_cells(first, first).shape, time_s)
        self._freeze = _Freeze()

    def add(self, picture: np.ndarray, blocks: np.ndarray, time_s: float) -> Stillness:
        """`picture` is as the camera gave it. `blocks` can be the last ones again, which spares comparing them."""
        last_s, last = self._earlier[-1]
        moved = np.zeros(self._moved_s.shape, bool) if blocks is last else changed_cells(blocks, last)
        if moved.any():
            self._moved_s[beside(moved)] = time_s
        while len(self._earlier) > 1 and self._earlier[0][0] < time_s - STANDING_S - SLACK_S:
            self._earlier.popleft()
        earlier = tuple(self._earlier)
        self._earlier.append((time_s, blocks))

        frozen_s = self._freeze.add(picture, blocks, moved, time_s - last_s)
        paused_s, seen_s = time_s - self._moved_s, time_s - self._start_s + SLACK_S
        return Stillness(blocks, time_s, earlier, paused_s, min(frozen_s, LONGEST_S), seen_s)


class _Freeze:
    def __init__(self) -> None:
        self._moved: deque[np.ndarray] = deque(maxlen=BUSY_CLIPS + 1)  # the cells, in the last steps
        self._blocks: np.ndarray | None = None  # since everything stopped
        self._picture = np.zeros(0)
        self._stopped_s = self._repeated_s = 0.0

    def add(self, picture: np.ndarray, blocks: np.ndarray, moved: np.ndarray, step_s: float) -> float:
        """For how long the picture has been frozen."""
        if self._blocks is None and not moved.any() and self._was_busy():
            self._blocks, self._stopped_s, self._repeated_s = blocks, 0.0, 0.0
        self._moved.append(moved)
        last, self._picture = self._picture, picture
        if self._blocks is None or cv2.absdiff(blocks, self._blocks).max() > REENCODED:
            self._blocks = None
            return 0
        self._stopped_s += step_s
        self._repeated_s += step_s * (cv2.mean(cv2.absdiff(picture, last))[0] < NOISELESS)
        return self._stopped_s if self._repeated_s >= self._stopped_s / 2 else 0

    def _was_busy(self) -> bool:
        """The last step may be cut short by the freeze, so it is the one before that must be as busy as ever."""
        if len(self._moved) <= BUSY_CLIPS:
            return False
        *counts, last = (np.count_nonzero(moved) for moved in self._moved)
        is_light = max(counts[-1], last) > self._moved[0].size / 2
        was_steady = min(counts) >= BUSY_CELLS and counts[-1] >= 0.6 * max(counts)
        return bool(was_steady and not is_light and not _is_leaving(self._moved[-2] | self._moved[-1]))


def _is_leaving(moved: np.ndarray) -> bool:
    """Whether it is all one narrow thing at the picture's edge. That ends all movement at once by going out."""
    columns = np.flatnonzero(moved.any(axis=0))
    is_at_edge = moved[[0, -1]].any() or moved[:, [0, -1]].any()
    return bool(is_at_edge and np.ptp(columns) < NARROW * moved.shape[1])


def blocks_of(picture: np.ndarray) -> np.ndarray:
    return cv2.resize(picture, None, fx=1 / BLOCK, fy=1 / BLOCK, interpolation=cv2.INTER_AREA)


def changed_cells(blocks: np.ndarray, other: np.ndarray) -> np.ndarray:
    """`blocks` can be a stack of pictures."""
    return cells_with(np.maximum(blocks, other) - np.minimum(blocks, other) > CHANGED)


def cells_with(blocks: np.ndarray) -> np.ndarray:
    """Whether any of a cell's four by four blocks is true. Four side by side are read as one number."""
    rows = blocks.view(np.uint32)
    return (rows[..., ::4, :] | rows[..., 1::4, :] | rows[..., 2::4, :] | rows[..., 3::4, :]) != 0


def beside(cells: np.ndarray) -> np.ndarray:
    """Those cells and their neighbours."""
    return cv2.dilate(cells.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0


def _windows(cells: np.ndarray) -> np.ndarray:
    """Whether all of each window of 2 x 2 cells is among them, row by row."""
    rows = cells[:-1] & cells[1:]
    return (rows[:, :-1] & rows[:, 1:]).ravel()
