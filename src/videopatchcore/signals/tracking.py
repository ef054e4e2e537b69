"""Following points through a clip."""

import itertools
from collections.abc import Callable, Sequence
from functools import cache
from typing import Annotated

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from ..video.clips import Clip
from ..video.frame import Frame
from .extractor import Sight
from .grid import CELL

STEP = 4  # pixels between tracked points


class Tracker(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True)

    frames: Annotated[int, Field(ge=3)] = 5
    changed: float = 6  # grey levels by which a point must differ from both ends of the clip
    most_points: Annotated[int, Field(ge=1)] = 1500
    levels: Annotated[int, Field(ge=0, le=8)] = 4  # of the pyramid: enough for a jump of a tenth of the frame
    lost: float = 20  # mean grey-level error of a track that has slipped
    steady: float = 0.35  # how far the two halves of a track may disagree, as a share of its speed
    least_fps: float = 1.9  # below 2, a runner is lost from one frame to the next

    def can_follow(self, frame_s: float) -> bool:
        return frame_s * self.least_fps <= 1

    def velocities(self, sight: Sight) -> np.ndarray | None:
        """Right and down, in frame sizes a second, at every fourth pixel. 0 where nothing moves steadily.

        None if nothing does anywhere.
        """
        if self not in sight.shared:
            frames = self.frames_of(sight.clip) if self.can_follow(sight.clip.frames[-1].duration_s) else []
            picture = cache(lambda number: sight.mask.paint(sight.gray(frames[number])))
            sight.shared[self] = self.field(picture, [frame.at_s for frame in frames])
        return sight.shared[self]

    def frames_of(self, clip: Clip) -> list[Frame]:
        """Evenly spaced from the end of the previous clip to the end of this one, whatever the frame rate."""
        frames = clip.before[-max(1, 3 - len(clip.frames)) :] + clip.frames
        picks = np.linspace(0, len(frames) - 1, min(self.frames, len(frames))).round().astype(int)
        return [frames[pick] for pick in picks]

    def field(self, picture: Callable[[int], np.ndarray], times_s: Sequence[float]) -> np.ndarray | None:
        """The velocities in the middle picture. The pictures between it and the ends are asked for only if needed.

        Points are followed from the middle to both ends. Swinging limbs and bad matches disagree between the
        halves, or with their neighbours, and drop out. What remains is the speed of whole bodies.
        """
        if len(times_s) < 3:
            return None
        middle, last = len(times_s) // 2, len(times_s) - 1
        height, width = picture(middle).shape
        grid = (height // STEP, width // STEP)
        change = cv2.min(cv2.absdiff(picture(middle), picture(0)), cv2.absdiff(picture(middle), picture(last)))
        moves = cv2.resize(change, grid[::-1], interpolation=cv2.INTER_AREA) > self.changed
        # The median below leaves nothing of points that have too few others around them.
        if not cv2.medianBlur(moves.view(np.uint8), 3).any():
            return None
        rows, columns = np.nonzero(moves)
        pictures = [picture(number) for number in range(len(times_s))]
        # In a crowd or a storm, one point stands for a block of them, which bounds the cost.
        block = int(np.ceil(np.sqrt(len(rows) / self.most_points)))
        _, leaders, leader_of = np.unique(
            rows // block * grid[1] + columns // block, return_index=True, return_inverse=True
        )
        points = (np.column_stack([columns, rows])[leaders] * STEP + (STEP - 1) / 2).astype(np.float32)

        ahead = self._follow(points, pictures[middle:]) / (times_s[-1] - times_s[middle])
        behind = self._follow(points, pictures[middle::-1]) / (times_s[0] - times_s[middle])
        velocity = (ahead + behind) / 2
        steady = np.hypot(*(ahead - behind).T) <= self.steady * np.hypot(*velocity.T) + 5
        field = np.zeros((2, *grid), np.float32)
        field[:, rows, columns] = np.where(steady, velocity.T, 0)[:, leader_of]
        return np.stack([cv2.medianBlur(part, 3) for part in field]) / np.float32(np.sqrt(width * height))

    def _follow(self, points: np.ndarray, pictures: Sequence[np.ndarray]) -> np.ndarray:
        """How far each point travels through `pictures`, and NaN where it is lost."""
        moved, kept = points, np.ones(len(points), bool)
        for before, after in itertools.pairwise(pictures):
            moved, found, error = cv2.calcOpticalFlowPyrLK(
                before, after, moved, None, winSize=(9, 9), maxLevel=self.levels, criteria=(3, 10, 0.03)
            )
            kept &= (found.ravel() > 0) & (error.ravel() < self.lost)
        return np.where(kept[:, None], moved.reshape(-1, 2) - points, np.nan)


def cell_means(points: np.ndarray) -> np.ndarray:
    return cv2.resize(points, None, fx=STEP / CELL, fy=STEP / CELL, interpolation=cv2.INTER_AREA)


def cell_maxima(points: np.ndarray) -> np.ndarray:
    side = CELL // STEP
    return cv2.dilate(points, np.ones((side, side), np.uint8), anchor=(0, 0))[::side, ::side]
