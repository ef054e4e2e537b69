"""Putting the memories' distances on one scale, and making one score of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..settings import Strongest, WeightedSum

Rule = WeightedSum | Strongest

# A memory has nothing to say about distances that this share of normal clips stay under.
USUAL = 0.75
# A memory's level fades to nothing over this many natural logarithms around its usual distance.
SOFTNESS = 0.03
# A threshold lies this far above where normal footage reaches.
MARGIN = 1.1
# A short sample rarely shows how far normal reaches, so the published sum's threshold is at least this.
LEAST_DEVIATIONS = 3.0


@dataclass(frozen=True)
class Fusion:
    """A memory's level is `gain * (shaped distance - centre)`. Arrays have one column for each memory."""

    rule: Rule
    centres: np.ndarray
    gains: np.ndarray

    @classmethod
    def fit(
        cls, rule: Rule, distances: np.ndarray, smoothed: Callable[["Fusion"], np.ndarray], share: float
    ) -> "Fusion":
        """From held-out normal clips, so that 1 is above the scores of `share` of their frames.

        `smoothed` gives those frames' levels under a trial fusion.
        """
        shaped = _shape(rule, distances)
        if isinstance(rule, Strongest):
            trial = cls(rule, np.quantile(shaped, USUAL, axis=0), np.ones(len(rule.weights)))
            reach = np.maximum(MARGIN * np.quantile(smoothed(trial), share, axis=0), list(rule.least.values()))
            return replace(trial, gains=list(rule.weights.values()) / reach)
        gains = np.zeros(distances.shape[1])
        for stream_weight, members in rule.streams:
            weights = np.array([members.get(name, 0) for name in memory_names(rule)])
            deviation = (shaped @ weights).std()
            # A stream that never varied, such as one that saw no object, stays in its own units.
            gains += stream_weight * weights / (deviation if deviation > 1e-12 else 1)
        trial = cls(rule, shaped.mean(axis=0), gains)
        return replace(
            trial, gains=gains / max(MARGIN * np.quantile(trial.combine(smoothed(trial)), share), LEAST_DEVIATIONS)
        )

    def levels(self, distances: np.ndarray) -> np.ndarray:
        excess = _shape(self.rule, distances) - self.centres
        if isinstance(self.rule, Strongest):
            excess = SOFTNESS * np.logaddexp(0, excess / SOFTNESS)
        return self.gains * excess

    def combine(self, levels: np.ndarray) -> np.ndarray:
        if isinstance(self.rule, Strongest):
            return np.linalg.norm(levels, axis=-1)
        return levels.sum(axis=-1)


def memory_names(rule: Rule) -> list[str]:
    if isinstance(rule, Strongest):
        return list(rule.weights)
    return [name for _, members in rule.streams for name in members]


def _shape(rule: Rule, distances: np.ndarray) -> np.ndarray:
    if isinstance(rule, Strongest):
        return np.log(distances + np.array(list(rule.floors.values())))
    return distances**rule.power
