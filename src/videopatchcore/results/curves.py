"""A video's scores, small enough for a page however long the video is."""

import base64
from array import array
from typing import Any

import numpy as np

from ..engine.scores import Scores
from ..video.pace import LONGEST_PAUSE_S

STEP_S = 0.2


class Curves:
    def __init__(self) -> None:
        self.frames = 0
        self.peak = 0.0
        self._rows = array("d")  # for each step: its first and last time, then the highest of each curve
        self._width = 0

    def __len__(self) -> int:
        return len(self._rows) // max(1, self._width)

    def add(self, scores: Scores) -> None:
        firsts = np.flatnonzero(np.diff(scores.time_s // STEP_S, prepend=-np.inf))
        columns = np.column_stack([scores.time_s, scores.score, *scores.levels.values()])
        rows = np.column_stack([scores.time_s[firsts], np.maximum.reduceat(columns, firsts)])
        self._rows.frombytes(rows.astype(float).tobytes())
        self._width = rows.shape[1]
        self.frames += len(scores.frame)
        self.peak = max(self.peak, float(scores.score.max()))

    def packed(self, stride: int, top: float) -> dict[str, Any]:
        """The stretches that were seen, and in those the highest of every `stride` steps as bytes, up to `top`."""
        rows = np.frombuffer(self._rows).reshape(-1, self._width)
        pauses_s = rows[1:, 0] - rows[:-1, 1]
        frame_s = float(np.median(pauses_s)) if len(pauses_s) else STEP_S
        starts = np.flatnonzero([True, *(pauses_s > max(LONGEST_PAUSE_S, 3 * frame_s))])
        stops = np.append(starts[1:], len(rows))
        firsts = np.concatenate([np.arange(start, stop, stride) for start, stop in zip(starts, stops, strict=True)])
        highest = np.maximum.reduceat(rows, firsts)
        # A square root keeps the region around the threshold readable beside a towering peak.
        heights = (255 * np.sqrt((highest[:, 2:] / top).clip(0, 1))).round().astype(np.uint8)
        return {
            "seen": np.column_stack([rows[starts, 0], rows[stops - 1, 1] + frame_s]).round(3).tolist(),
            "peak": self.peak,
            "times": _text(((rows[firsts, 0] + highest[:, 1]) / 2).astype("<f4")),
            "curves": [_text(curve) for curve in heights.T],
        }


def _text(values: np.ndarray) -> str:
    return base64.b64encode(values.tobytes()).decode()
