"""Things that look unfamiliar."""

from .extractor import Sight
from .patches import Seen
from .signal import Positive, Strongest


class Appearance(Strongest):
    name = "appearance"
    headline = "Unfamiliar sight"
    meaning = "Something here looks like nothing in the normal footage."
    settles = True
    is_look = True
    covers_picture = True

    least: Positive = 0.19

    def see(self, sight: Sight) -> Seen | None:
        return sight.features.get("cells")
