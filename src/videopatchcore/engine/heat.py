"""Each signal's level in each cell of the picture."""

import numpy as np

from ..model.state import State
from ..signals.cells import CellSettings
from ..signals.grid import CELL, working_size
from .measure import Measure

# For a model that does not divide the picture into cells itself.
CELLS = 384


def heat_shape(state: State) -> tuple[int, int]:
    """Rows and columns."""
    basis = state.basis
    in_cells = isinstance(state.settings, CellSettings)
    width, height = basis.encoder.record.size if in_cells else working_size(basis.view.aspect, CELLS)
    return height // CELL, width // CELL


def level_maps(state: State, measures: dict[str, Measure]) -> np.ndarray:
    """Rows x columns x signals. A cell has the distance of the farthest patch that reaches into it."""
    rows, columns = heat_shape(state)
    maps = []
    for signal in state.signals:
        measure = measures[signal.name]
        # A patch of the whole picture shows where its parts are.
        boxes = measure.patches.boxes if measure.seen.parts is None else measure.seen.parts
        corners = boxes * (columns, rows, columns, rows)
        left, top = np.floor(corners[:, :2] + 1e-3).T
        right, bottom = np.ceil(corners[:, 2:] - 1e-3).T
        y, x = np.arange(rows)[:, None, None], np.arange(columns)[:, None]
        inside = ((top <= y) & (y < bottom)) & ((left <= x) & (x < right))
        maps.append(state.level(signal, (inside * measure.distances).max(axis=2, initial=0).astype(float)))
    return np.stack(maps, axis=-1)
