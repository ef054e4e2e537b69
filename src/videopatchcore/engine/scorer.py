"""A model that is ready to measure clips."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..backends.backend import Backend
from ..errors import VpcError
from ..memory.index import Index
from ..model.state import State
from ..signals.extractor import Options
from ..signals.patches import WHOLE_FRAME, Patches, Seen
from ..signals.signal import Signal


@dataclass(frozen=True)
class Measure:
    """One signal's patches of one clip, against its memory."""

    patches: Patches
    distance: float  # of the patch that is farthest from anything normal
    box: np.ndarray  # of that patch
    distances: np.ndarray | None  # of every patch, if they were asked for


class Scorer:
    """Making one loads the networks, so timelines and cameras share it. It holds nothing of any of them."""

    def __init__(self, state: State, backend: Backend, options: Options) -> None:
        self.state = state
        self.backend = backend
        self.options = options
        self.extractor = state.settings.open(state.basis, backend, options)
        # Where the encoder runs on the CPU, a GPU would cost more to start than it saves.
        on_host = not state.basis.encoder.can_use_gpu
        self.indexes = {name: Index(bank, backend, on_host=on_host) for name, bank in state.banks.items()}

    def __reduce__(self) -> tuple[Any, ...]:
        return Scorer, (self.state, self.backend, self.options)

    def measure(self, signal: Signal, seen: Seen, *, every_patch: bool) -> Measure:
        patches, index = seen.query, self.indexes[signal.name]
        if patches.vectors.shape[1] != index.bank.vectors.shape[1]:
            raise VpcError(f"The model's memory of {signal.name} does not fit its encoder: fit it again.")
        winner, distance = index.farthest(patches.vectors)
        box = WHOLE_FRAME[0] if winner is None else patches.boxes[winner]
        return Measure(patches, distance, box, index.distances(patches.vectors) if every_patch else None)
