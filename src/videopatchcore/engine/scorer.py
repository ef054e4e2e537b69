"""A model that is ready to measure clips."""

from typing import Any

import numpy as np

from ..backends.backend import Backend
from ..errors import VpcError
from ..memory.latest import Hints
from ..model.state import State
from ..signals.extractor import Options
from ..signals.patches import Seen
from ..signals.signal import Signal
from ..video.mask import Mask
from .measure import Measure
from .taught import Taught


class Scorer:
    """Making one loads the networks, so timelines and cameras share it. It holds nothing of any of them."""

    def __init__(self, state: State, backend: Backend, options: Options, ignored: Mask | None = None) -> None:
        """What lies in `ignored` is looked at like the rest, and then excused. So that needs no new fit."""
        self.state = state
        self.ignored = ignored
        self.backend = backend
        self.options = options
        self.extractor = state.settings.open(state.basis, backend, options)
        self.indexes = {s.name: s.index(state.banks[s.name], state.basis, backend) for s in state.signals}
        self.taught = Taught(state.events.values(), state, self.extractor, self.indexes[state.look.name])

    def __reduce__(self) -> tuple[Any, ...]:
        return Scorer, (self.state, self.backend, self.options, self.ignored)

    def measure(
        self, signal: Signal, seen: Seen, hints: Hints, *, every_patch: bool, hidden: np.ndarray | None
    ) -> Measure:
        """Against the signal's memory, without its `hidden` rows."""
        vectors, index = seen.query.vectors, self.indexes[signal.name]
        if vectors.shape[1] != index.bank.vectors.shape[1]:
            raise VpcError(f"The model's memory of {signal.name} does not fit its encoder: fit it again.")
        # Above 0, which stands for a distance that was not worked out.
        usual = max(self.state.calibration.scales[signal.name].usual, 1e-6)
        if not len(vectors):
            return Measure(seen, 0.0, usual, np.zeros(0))
        with hints.guesses(seen.places, vectors, hidden) as guesses:
            distances = index.outliers(vectors, 0 if every_patch else usual, hidden, guesses)
            discounted = signal.discounted(
                distances, lambda beyond: index.typical(vectors, beyond, hidden, guesses)
            )
        measure = Measure(seen, float(distances.max(initial=0)), usual, discounted.astype(float))
        if self.ignored and not seen.query.are_placeless:
            return measure.excused(self.ignored.hides(seen.query.boxes))
        return measure
