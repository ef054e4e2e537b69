"""Motion patches: how fast things move in each cell of the frame."""

import itertools
from collections.abc import Sequence

import cv2
import numpy as np

from .patches import Patches

STEP = 4  # pixels between tracked points
CELL = 16
CHANGED = 6  # grey levels by which a point must differ from both ends of the clip
MAX_POINTS = 1500
LEVELS = 4  # of the pyramid: enough to follow a jump of about a tenth of the frame
LOST = 20  # mean grey-level error of a track that has slipped
STEADY = 0.35  # how far the two halves of a track may disagree, as a share of its speed
SLOW = 0.05  # frame sizes a second; well above it, only ratios of speeds count
PLACE = 0.5  # the distance across the whole frame, in natural logarithms of speed
LASTING_CLIPS = 4  # in a row, in which a speed must show to be memorized as it is queried
ALLOWANCE = 0.1  # by which such a speed is memorized lower, in natural logarithms: a maximum flatters


def speeds(pictures: Sequence[np.ndarray], times_s: Sequence[float]) -> np.ndarray:
    """Frame sizes a second at every fourth pixel of the middle picture, and 0 where nothing moves steadily.

    Points are followed from the middle to both ends. Swinging limbs and bad matches disagree between the
    halves, or with their neighbours, and drop out. What remains is the speed of whole bodies.
    """
    height, width = pictures[0].shape
    grid = (height // STEP, width // STEP)
    middle = len(pictures) // 2
    if len(pictures) < 3:
        return np.zeros(grid, np.float32)
    change = np.minimum(cv2.absdiff(pictures[middle], pictures[0]), cv2.absdiff(pictures[middle], pictures[-1]))
    change = cv2.resize(change, grid[::-1], interpolation=cv2.INTER_AREA)
    rows, columns = np.nonzero(change > CHANGED)
    if not len(rows):
        return np.zeros(grid, np.float32)
    # In a crowd or a storm, one point stands for a block of them, which bounds the cost.
    block = int(np.ceil(np.sqrt(len(rows) / MAX_POINTS)))
    _, leaders, leader_of = np.unique(
        rows // block * grid[1] + columns // block, return_index=True, return_inverse=True
    )
    points = (np.column_stack([columns, rows])[leaders] * STEP + (STEP - 1) / 2).astype(np.float32)

    ahead = _follow(points, pictures[middle:]) / (times_s[-1] - times_s[middle])
    behind = _follow(points, pictures[middle::-1]) / (times_s[0] - times_s[middle])
    velocity = (ahead + behind) / 2
    steady = np.hypot(*(ahead - behind).T) <= STEADY * np.hypot(*velocity.T) + 5
    field = np.zeros((2, *grid), np.float32)
    field[:, rows, columns] = np.where(steady, velocity.T, 0)[:, leader_of]
    return np.hypot(*(cv2.medianBlur(part, 3) for part in field)) / np.float32(np.sqrt(width * height))


def motion_patches(speed: np.ndarray, boxes: np.ndarray) -> tuple[Patches, Patches]:
    """Speed and place of each cell in `boxes`' grid, to memorize and to query.

    This is the paper's mismatched pooling. Memorizing a cell's mean keeps one stray track from excusing
    real speed, and querying its maximum lets a small fast thing stand out.
    """
    side = CELL // STEP
    cells = speed.reshape(speed.shape[0] // side, side, -1, side)
    mean, fastest = cells.mean(axis=(1, 3)).ravel(), cells.max(axis=(1, 3)).ravel()
    places = PLACE * (boxes[:, :2] + boxes[:, 2:]) / 2

    def patches(pooled: np.ndarray) -> Patches:
        return Patches(np.column_stack([np.log1p(pooled / SLOW), places]), boxes)

    # Still cells are memorized too, so that a first movement anywhere is measured against standing still.
    return patches(mean), patches(fastest)[fastest > 0]


class LastingSpeeds:
    """The query patches of one video that go on for several clips, which no stray track does.

    Something thin, such as a distant runner, never fills a cell. Cells' means alone would leave it unusual
    however often the normal footage shows it.
    """

    def __init__(self) -> None:
        self._places = np.zeros((0, 2), np.float32)
        # For each of the last clip's patches: the speed kept up for one clip, for two, and so on.
        self._kept_up = np.zeros((0, LASTING_CLIPS), np.float32)

    def of(self, query: Patches, seconds: float) -> Patches:
        speed, places = query.vectors[:, :1], query.vectors[:, 1:]
        # As far as it can have come, with room for a cell's width and a changing pace.
        reach = PLACE * (0.08 + 1.3 * seconds * SLOW * np.expm1(speed))
        near = np.hypot(*(places[:, None, axis] - self._places[:, axis] for axis in (0, 1))) <= reach
        earlier = [(near * column).max(axis=1, initial=0) for column in self._kept_up.T[:-1]]
        self._places, self._kept_up = places, np.minimum(speed, np.column_stack([speed, *earlier]))
        lasting = self._kept_up[:, -1] - ALLOWANCE
        return Patches(np.column_stack([lasting, places]), query.boxes)[lasting > 0]


def _follow(points: np.ndarray, pictures: Sequence[np.ndarray]) -> np.ndarray:
    """How far each point travels through `pictures`, and NaN where it is lost."""
    moved, kept = points, np.ones(len(points), bool)
    for before, after in itertools.pairwise(pictures):
        moved, found, error = cv2.calcOpticalFlowPyrLK(
            before, after, moved, None, winSize=(9, 9), maxLevel=LEVELS, criteria=(3, 10, 0.03)
        )
        kept &= (found.ravel() > 0) & (error.ravel() < LOST)
    return np.where(kept[:, None], moved.reshape(-1, 2) - points, np.nan)
