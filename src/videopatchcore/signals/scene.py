"""A picture that is unfamiliar as a whole."""

import numpy as np

from .extractor import Sight
from .patches import Patches, Seen
from .signal import Positive, Strongest


class Scene(Strongest):
    name = "scene"
    headline = "Unusual scene"
    meaning = "The picture as a whole is unlike the normal footage."
    settles = True

    least: Positive = 0.5

    def see(self, sight: Sight) -> Seen:
        cells = sight.features["cells"].query.vectors
        # Extremes say what is in the scene. A mean would mostly say how it was lit and compressed.
        return Seen.of(Patches.of_frame(np.concatenate([cells.max(axis=0), cells.min(axis=0)])[None]))
