"""The paper's three memories, and its weighted sum of standardised streams."""

import numpy as np

from ..extractor import Sight
from ..patches import Seen
from ..signal import HeldOut, Memorizer, NotNegative, Positive, Scale, Signal


class Published(Signal):
    settles = True

    stream: str
    stream_weight: NotNegative
    weight: NotNegative = 1  # within its stream
    power: Positive
    margin: Positive = 1.1  # the threshold lies this far above where normal footage reaches
    # A short sample rarely shows how far normal reaches, so the threshold is at least this many deviations.
    least: Positive = 3.0

    def see(self, sight: Sight) -> Seen:
        return sight.features[self.name]

    def memorizer(self) -> Memorizer:
        """The published coreset keeps a share of all patches, alike or not."""
        return lambda seen, span: seen.memorize

    def calibrate(self, held_out: HeldOut) -> Scale:
        """All three share one threshold, on their sum."""
        members = [signal for signal in held_out.signals if isinstance(signal, Published)]
        total = sum(m.level(held_out.distances[m.name], m.standardised(held_out, members)) for m in members)
        threshold = max(self.margin * held_out.reach(np.asarray(total)), self.least)
        scale = self.standardised(held_out, members)
        return Scale(scale.centre, scale.gain / threshold, scale.usual)

    def standardised(self, held_out: HeldOut, members: list[Published]) -> Scale:
        stream = sum(m.weight * held_out.distances[m.name] ** m.power for m in members if m.stream == self.stream)
        # A stream that never varied, such as one that saw no object, stays in its own units.
        deviation = float(np.std(stream)) if np.std(stream) > 1e-12 else 1
        own = held_out.distances[self.name]
        gain = self.stream_weight * self.weight / deviation
        return Scale(float(np.mean(own**self.power)), gain, float(np.median(own)))

    def level(self, distances: np.ndarray, scale: Scale) -> np.ndarray:
        return scale.gain * (distances**self.power - scale.centre)


class Spatial(Published):
    name = "spatial"
    headline = "Unfamiliar object"
    meaning = "An object looks like none in the normal footage."
    is_look = True


class Temporal(Published):
    name = "temporal"
    headline = "Unusual movement"
    meaning = "An object moves unlike any in the normal footage."
    is_movement = True


class HighLevel(Published):
    name = "highlevel"
    headline = "Unusual scene"
    meaning = "The picture as a whole is unlike the normal footage."
