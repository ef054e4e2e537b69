"""Things that move faster than is usual where they are."""

from functools import lru_cache

import numpy as np
from pydantic import Field

from ..video.frame import Size
from .extractor import Sight
from .grid import cell_boxes
from .patches import Patches, Seen, centres
from .signal import Changes, Contrast, Memorizer, Positive, Strongest
from .tracking import Tracker, cell_maxima, cell_means


class Motion(Strongest):
    name = "motion"
    headline = "Unusual speed"
    meaning = "Something moves faster than things normally do in this part of the picture."
    is_movement = True

    floor: Positive = 0.5
    least: Positive = 0.27
    # Speed says little about what moved, so a learned speed holds only close to where it was shown.
    lesson_strictness: Positive = 3
    tracker: Tracker = Tracker()
    slow: Positive = 0.05  # frame sizes a second; well above it, only ratios of speeds count
    place: float = 0.25  # the distance across the whole frame, in natural logarithms of speed
    place_down: float = 1.0  # from top to bottom, which in most views is from far to near
    # In a row, in which a speed must show to be memorized as queried.
    lasting_clips: int = Field(default=4, ge=2, le=64)
    allowance: float = 0.1  # by which such a speed is memorized lower, since it is the highest of several

    def see(self, sight: Sight) -> Seen:
        """This is the paper's mismatched pooling.

        Memorizing a cell's mean keeps one stray track from excusing real speed, and querying its maximum lets a
        small fast thing stand out.
        """
        velocities, boxes = self.tracker.velocities(sight), cell_boxes(sight.size)
        if velocities is None:
            return Seen(_at_rest(self, sight.size), Patches.none(3))
        speeds = np.hypot(*velocities)
        mean, fastest = cell_means(speeds).ravel(), cell_maxima(speeds).ravel()
        # Still cells are memorized too, so that a first movement anywhere is measured against standing still.
        return Seen(self.patches(mean, boxes), self.patches(fastest, boxes)[fastest > 0])

    def see_still(self, sight: Sight) -> Seen:
        # Whatever could be tracked through the clip would have shown in its middle frame.
        return Seen.of(Patches.none(3))

    def judges(self, frame_s: float) -> bool:
        return self.tracker.can_follow(frame_s)

    def contrast(self, flagged: np.ndarray, normal: np.ndarray) -> Contrast:
        speed, usual = np.expm1(flagged[0]), np.expm1(normal[0])
        if self.slow * usual < 0.01:
            return Contrast("Normally, next to nothing moves here.")
        return Contrast(f"It moves {speed / usual:.1f} times as fast as the nearest normal thing.")

    def memorizer(self) -> Memorizer:
        lasting, changes = _LastingSpeeds(self), Changes()
        return lambda seen, span: changes.of(seen.memorize, span) + lasting.of(seen.query, span.duration_s)

    def patches(self, speeds: np.ndarray, boxes: np.ndarray) -> Patches:
        places = np.array([self.place, self.place_down], np.float32) * centres(boxes)
        return Patches(np.column_stack([np.log1p(speeds / self.slow), places]), boxes)


@lru_cache(maxsize=16)
def _at_rest(motion: Motion, size: Size) -> Patches:
    boxes = cell_boxes(size)
    return motion.patches(np.zeros(len(boxes), np.float32), boxes)


class _LastingSpeeds:
    """The query patches that go on for several clips, which no stray track does.

    Something thin, such as a distant runner, never fills a cell. Cells' means alone would leave it unusual
    however often the normal footage shows it.
    """

    def __init__(self, motion: Motion) -> None:
        self._motion = motion
        self._places = np.zeros((0, 2), np.float32)
        # For each of the last clip's patches: the speed kept up for one clip, for two, and so on.
        self._kept_up = np.zeros((0, motion.lasting_clips), np.float32)

    def of(self, query: Patches, seconds: float) -> Patches:
        if not len(query.boxes):
            self._places, self._kept_up = self._places[:0], self._kept_up[:0]
            return query
        motion, speed = self._motion, query.vectors[:, :1]
        places = centres(query.boxes)
        # As far as it can have come, with room for a cell's width and a changing pace.
        reach = 0.08 + 1.3 * seconds * motion.slow * np.expm1(speed)
        near = np.hypot(*(places[:, None, axis] - self._places[:, axis] for axis in (0, 1))) <= reach
        earlier = [(near * column).max(axis=1, initial=0) for column in self._kept_up.T[:-1]]
        self._places, self._kept_up = places, np.minimum(speed, np.column_stack([speed, *earlier]))
        lasting = self._kept_up[:, -1] - motion.allowance
        return Patches(np.column_stack([lasting, query.vectors[:, 1:]]), query.boxes)[lasting > 0]
