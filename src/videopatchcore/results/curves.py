"""A video's scores, small enough for a page however long the video is."""

import base64
from array import array
from typing import Any

import numpy as np

from ..engine.scores import Scores

UNSEEN = 255


class Curves:
    def __init__(self) -> None:
        self.frames = 0
        self._rows = array("d")  # for each piece: first time, last time, then the highest of each curve
        self._width = 0

    def __len__(self) -> int:
        return len(self._rows) // max(1, self._width)

    def add(self, scores: Scores) -> None:
        row = [*scores.time_s[[0, -1]], scores.score.max(), *(level.max() for level in scores.levels.values())]
        self._rows.extend(row)
        self._width = len(row)
        self.frames += len(scores.frame)

    def packed(self, share: float, threshold: float) -> dict[str, Any]:
        """Each curve as bytes over even bins, about `share` as many as there were pieces. Peaks survive."""
        rows = np.frombuffer(self._rows).reshape(-1, self._width)
        step = float(np.median(np.diff(rows[:, 0]))) if len(rows) > 1 else 0.04
        end_s = float(rows[-1, 1]) + 0.04
        bins = max(1, int(min(len(rows), end_s / step + 1) * share))
        top = float(max(1.5 * threshold, 1.05 * rows[:, 2].max()))
        highest = np.full((bins, self._width - 2), -1.0)
        # A square root keeps the region around the threshold readable beside a towering peak.
        values = np.sqrt((rows[:, 2:] / top).clip(0, 1)) * (UNSEEN - 1)
        for times_s in (rows[:, 0], rows[:, :2].mean(axis=1), rows[:, 1]):
            np.maximum.at(highest, np.minimum((times_s / end_s * bins).astype(int), bins - 1), values)
        packed = np.where(highest < 0, UNSEEN, highest.round()).astype(np.uint8)
        curves = [base64.b64encode(curve.tobytes()).decode() for curve in packed.T]
        return {"seconds": end_s, "top": top, "peak": float(rows[:, 2].max()), "curves": curves}
