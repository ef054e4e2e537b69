"""Every frame's score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Scores:
    """Frames of one video, as parallel columns. A score of 1 is the model's threshold."""

    video: str
    frame: np.ndarray
    time_s: np.ndarray
    score: np.ndarray
    levels: dict[str, np.ndarray]  # each signal's smoothed part in the score, on the same scale
    distances: dict[str, np.ndarray]  # each signal's raw distance for the frame's clip
    heat: np.ndarray | None = None  # frames x rows x columns: each cell's own score
    speed_not_judged_s: float = 0.0  # how much of it has too few frames a second for speed and direction

    def __repr__(self) -> str:
        return f"<Scores of {self.video}: {len(self.frame):,} frames, highest {self.score.max(initial=0):.2f}>"

    @classmethod
    def join(cls, parts: Sequence[Scores]) -> Scores:
        names, heats = parts[0].levels, [part.heat for part in parts if part.heat is not None]
        return cls(
            parts[0].video,
            np.concatenate([part.frame for part in parts]),
            np.concatenate([part.time_s for part in parts]),
            np.concatenate([part.score for part in parts]),
            {name: np.concatenate([part.levels[name] for part in parts]) for name in names},
            {name: np.concatenate([part.distances[name] for part in parts]) for name in names},
            np.concatenate(heats) if heats else None,
            sum(part.speed_not_judged_s for part in parts),
        )
