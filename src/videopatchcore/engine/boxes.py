"""Tables of boxes: rows of x1, y1, x2, y2 in fractions of the frame."""

import cv2
import numpy as np

from ..signals.patches import centres

GRID = 100  # on which boxes are drawn to see which hang together


def around(boxes: np.ndarray) -> np.ndarray:
    return np.concatenate([boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)])


def gaps(boxes: np.ndarray, box: np.ndarray) -> np.ndarray:
    """How far each is from `box`. It is negative where they overlap."""
    return np.maximum(boxes[..., :2] - box[..., 2:], box[..., :2] - boxes[..., 2:]).max(axis=-1)


def holding(boxes: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Points x boxes."""
    x, y = points[:, :1], points[:, 1:]
    return (boxes[:, 0] <= x) & (x <= boxes[:, 2]) & (boxes[:, 1] <= y) & (y <= boxes[:, 3])


def same_place(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """First x second: whether no edge has moved by a quarter of the box. A grid's neighbours are other places."""
    slack = np.tile(first[:, 2:] - first[:, :2], 2) / 4
    near = [np.abs(first[:, edge, None] - second[:, edge]) < slack[:, edge, None] for edge in range(4)]
    return np.logical_and.reduce(near)


def clusters(boxes: np.ndarray, gap: float) -> list[np.ndarray]:
    """The rows of each group of boxes that lie within about `gap` of one another."""
    canvas = np.zeros((GRID, GRID), np.uint8)
    for x1, y1, x2, y2 in ((boxes + gap / 2 * np.array([-1, -1, 1, 1])) * GRID).clip(0).astype(int).tolist():
        canvas[y1 : y2 + 1, x1 : x2 + 1] = 1
    x, y = (centres(boxes) * GRID).astype(int).clip(0, GRID - 1).T
    labels = cv2.connectedComponents(canvas)[1][y, x]
    return [np.flatnonzero(labels == label) for label in np.unique(labels)]


def spread(boxes: np.ndarray) -> float:
    """The share of the frame that the box around them covers."""
    return float(np.prod(around(boxes)[2:] - around(boxes)[:2])) if len(boxes) else 0.0
