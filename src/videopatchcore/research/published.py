"""The paper's protocol. It takes statistics from the test set, so it is for comparison with the paper alone."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.stats import rankdata

from ..signals.presets import Paper

WEIGHTS = tuple(step / 10 for step in range(11))
SIGMAS = range(20)


@dataclass(frozen=True)
class Choice:
    spatial_weight: float
    local_weight: float
    sigma_frames: float

    @classmethod
    def of(cls, settings: Paper) -> Choice:
        return cls(settings.spatial_weight, settings.local_weight, settings.sigma_frames)


class Published:
    """`distances` has a table for each video: a row for each frame of its whole clips, a column for each memory."""

    def __init__(self, distances: Sequence[np.ndarray], power: float) -> None:
        self._videos = [table.astype(np.float64) ** power for table in distances]

    def scores(self, choice: Choice) -> np.ndarray:
        weights = (choice.spatial_weight, 1 - choice.spatial_weight)
        # As in the paper, this stream is standardised and smoothed across the boundaries between videos.
        local = _smooth(_standardise(np.concatenate(self._videos)[:, :2] @ weights), choice.sigma_frames)
        if choice.local_weight == 1:
            return local
        high = [_smooth(_standardise(table[:, 2]), choice.sigma_frames) for table in self._videos if len(table)]
        return choice.local_weight * local + (1 - choice.local_weight) * np.concatenate(high)

    def search(
        self,
        truth: np.ndarray,
        spatial_weights: Sequence[float] = WEIGHTS,
        local_weights: Sequence[float] = WEIGHTS,
    ) -> Choice:
        """The best of the grid against the test labels: first on the local stream, then on both."""

        def best(choices: list[Choice]) -> Choice:
            return max(choices, key=lambda choice: rankdata(self.scores(choice))[truth].sum())

        local = best([Choice(weight, 1, sigma) for weight, sigma in itertools.product(spatial_weights, SIGMAS)])
        grid = itertools.product(local_weights, SIGMAS)
        return best([replace(local, local_weight=weight, sigma_frames=sigma) for weight, sigma in grid])


def _standardise(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() or 1)


def _smooth(values: np.ndarray, sigma: float) -> np.ndarray:
    return gaussian_filter1d(values, sigma) if sigma else values
