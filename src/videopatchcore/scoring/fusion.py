"""Putting the memories' distances on one scale, and making one score of them."""

from dataclasses import dataclass

import numpy as np

from ..settings import Strongest, WeightedSum

Rule = WeightedSum | Strongest

# In logarithms of distance. Very regular footage must not make a hair's breadth look like an incident.
LEAST_SPREAD = 0.03
SHARPNESS = 2


@dataclass(frozen=True)
class Fusion:
    """A memory's level is `gain * (shaped distance - centre)`. Arrays have one column for each memory."""

    rule: Rule
    centres: np.ndarray
    gains: np.ndarray

    @classmethod
    def fit(cls, rule: Rule, distances: np.ndarray) -> "Fusion":
        """From the distances of held-out normal clips."""
        shaped = _shape(rule, distances)
        if isinstance(rule, Strongest):
            centres, high = np.quantile(shaped, [0.5, 0.9], axis=0)
            # Only the upper half sets the spread: quiet stretches say nothing about how far normal reaches.
            spreads = np.maximum((high - centres) / 1.28, LEAST_SPREAD)
            return cls(rule, centres, np.array(list(rule.weights.values())) / spreads)
        gains = []
        for stream_weight, members in rule.streams:
            weights = np.array([members.get(name, 0) for name in memory_names(rule)])
            deviation = (shaped @ weights).std()
            # A stream that never varied, such as one that saw no object, stays in its own units.
            gains.append(stream_weight * weights / (deviation if deviation > 1e-12 else 1))
        return cls(rule, shaped.mean(axis=0), np.sum(gains, axis=0))

    def levels(self, distances: np.ndarray) -> np.ndarray:
        levels = self.gains * (_shape(self.rule, distances) - self.centres)
        return np.logaddexp(0, levels) if isinstance(self.rule, Strongest) else levels

    def combine(self, levels: np.ndarray) -> np.ndarray:
        """Scaling every level scales the result alike."""
        if isinstance(self.rule, Strongest):
            return np.linalg.norm(levels, SHARPNESS, axis=-1)
        return levels.sum(axis=-1)


def memory_names(rule: Rule) -> list[str]:
    if isinstance(rule, Strongest):
        return list(rule.weights)
    return [name for _, members in rule.streams for name in members]


def _shape(rule: Rule, distances: np.ndarray) -> np.ndarray:
    if isinstance(rule, Strongest):
        return np.log(distances + np.array(list(rule.floors.values())))
    return distances**rule.power
