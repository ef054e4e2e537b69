"""The square cells that a picture is divided into."""

import math
from functools import lru_cache

import numpy as np

from ..backends.canvas import CELL as CELL
from ..video.frame import Size


def working_size(aspect: float, cells: int) -> Size:
    """About `cells` cells, so that every resolution of a scene becomes the same picture."""
    rows = min(max(2, round(math.sqrt(cells / aspect))), cells // 2)
    return max(2, round(rows * aspect)) * CELL, rows * CELL


@lru_cache(maxsize=64)
def cell_boxes(size: Size, span: int = 1) -> np.ndarray:
    """Every window of `span` x `span` cells, row by row, in fractions of the frame."""
    columns, rows = (side // CELL for side in size)
    y, x = np.mgrid[: rows - span + 1, : columns - span + 1].reshape(2, -1)
    boxes = (np.column_stack([x, y, x + span, y + span]) / (columns, rows, columns, rows)).astype(np.float32)
    boxes.flags.writeable = False
    return boxes
