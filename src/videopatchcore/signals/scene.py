"""What goes on in the picture, taken as a whole."""

from dataclasses import replace

import numpy as np

from .extractor import Sight
from .patches import Patches, Seen
from .signal import HeldOut, Positive, Scale, Strongest


class Scene(Strongest):
    """It sees what no patch is large enough for: a figure close to the camera, or a crowd."""

    name = "scene"
    headline = "Unusual scene"
    meaning = "Taken together, what goes on here is unlike the normal footage."
    settles = True

    least: Positive = 0.4
    # What stands says mostly how the sun and the shadows fall.
    moving_only: bool = True
    # Cells in or beside which something moves in this clip. Fewer are no more than `appearance` judges.
    least_moving: int = 20

    def see(self, sight: Sight) -> Seen | None:
        if not (sight.features and sight.stillness):
            return None
        cells = sight.features["moving" if self.moving_only else "cells"].query
        if not len(cells.boxes) or np.count_nonzero(sight.stillness.paused_s == 0) < self.least_moving:
            return Seen.of(Patches.none(2 * cells.vectors.shape[1]))
        # Extremes say what is there. A mean would mostly say how it was lit and compressed.
        whole = Patches.of_frame(np.concatenate([cells.vectors.max(axis=0), cells.vectors.min(axis=0)])[None])
        return Seen(whole, whole, parts=cells.boxes)

    def calibrate(self, held_out: HeldOut) -> Scale:
        """Clips in which nothing moves say nothing of how unfamiliar movement usually is."""
        distances = held_out.distances[self.name]
        if distances.any():
            distances = np.where(distances > 0, distances, np.median(distances[distances > 0]))
        return super().calibrate(replace(held_out, distances={self.name: distances}))
