"""One score from the signals' levels."""

from collections.abc import Sequence

import numpy as np

from ..signals.settings import Scoring
from ..signals.signal import Signal


class Fusion:
    """Arrays of levels have the signals along their last axis."""

    def __init__(self, signals: Sequence[Signal], scoring: Scoring) -> None:
        self.faults = np.array([signal.is_fault for signal in signals])
        self._power = scoring.power

    def oddness(self, levels: np.ndarray) -> np.ndarray:
        """Of what the camera shows."""
        return (levels[..., ~self.faults] ** self._power).sum(axis=-1) ** (1 / self._power)

    def shares(self, levels: np.ndarray) -> np.ndarray:
        """Each signal's part in the oddness."""
        parts = np.where(self.faults, 0, levels.clip(0) ** self._power)
        return parts / max(parts.sum(), 1e-12)

    def fault(self, levels: np.ndarray) -> np.ndarray:
        """Of the camera itself. It counts from 1 on."""
        return levels[..., self.faults].max(axis=-1, initial=0)

    def scores(self, levels: np.ndarray) -> np.ndarray:
        # Through a faulty camera nothing can be called normal.
        oddness, fault = self.oddness(levels), self.fault(levels)
        return np.where(fault >= 1, np.maximum(oddness, fault), oddness)
