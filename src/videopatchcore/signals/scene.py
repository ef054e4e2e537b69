"""What goes on in the picture, taken as a whole."""

import numpy as np

from .extractor import Sight
from .patches import Patches, Seen
from .signal import Positive, Strongest


class Scene(Strongest):
    """It sees what no patch is large enough for: a figure close to the camera, or a crowd."""

    name = "scene"
    headline = "Unusual scene"
    meaning = "Taken together, what goes on here is unlike the normal footage."
    settles = True

    least: Positive = 0.4
    # What stands says mostly how the sun and the shadows fall.
    moving_only: bool = True
    least_windows: int = 4

    def see(self, sight: Sight) -> Seen | None:
        if not sight.features:
            return None
        cells = sight.features["moving" if self.moving_only else "cells"].query
        if len(cells.boxes) < self.least_windows:
            return Seen.of(Patches.none(2 * cells.vectors.shape[1]))
        # Extremes say what is there. A mean would mostly say how it was lit and compressed.
        whole = Patches.of_frame(np.concatenate([cells.vectors.max(axis=0), cells.vectors.min(axis=0)])[None])
        return Seen(whole, whole, parts=cells.boxes)
