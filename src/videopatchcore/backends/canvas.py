"""The encoder's features of a picture that changes in parts."""

from dataclasses import dataclass

import cv2
import numpy as np
import onnxruntime

from .runtime import Array, OnnxRuntime, Runtime, library_of

BLOCK = 4  # pixels, by which changes are marked
CELL = 16
# At each stride, how many pixels beyond a change are worked on again. A layer sees farther, but faintly.
STRIDES = {2: 4, 4: 4, 8: 8, 16: 12}
AFTER = " after"  # ends the name of a table as it comes out of the graph


@dataclass(frozen=True)
class Features:
    cells: Array  # a row for each, on the encoder's device
    is_new: np.ndarray  # rows x columns


class Canvas:
    """This one encodes each picture whole, and so keeps nothing."""

    takes_turns = False  # its pictures must come one at a time, and in order

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def paint(self, picture: np.ndarray, changed: np.ndarray | None = None) -> Features:
        """`changed` has the blocks that differ from the last picture's, unless all is to be done anew."""
        fine, coarse = (layer[0] for layer in self._runtime(picture[None]))
        fine = fine[::2] + fine[1::2]
        cells = library_of(coarse).concat([(fine[:, ::2] + fine[:, 1::2]) / 4, coarse], axis=2)
        return Features(cells.reshape(-1, cells.shape[2]), np.ones(cells.shape[:2], bool))


class _SparseCanvas(Canvas):
    """For a graph from `make_sparse`."""

    takes_turns = True

    def __init__(self, runtime: OnnxRuntime) -> None:
        self._session = runtime.session
        self._binding = self._session.io_binding()
        self._picture, *others = self._session.get_inputs()
        self._cells = np.zeros(0)
        self._tables = {each.name: np.zeros(each.shape, np.uint8) for each in others if len(each.shape) == 2}
        self._binding.bind_output(self._session.get_outputs()[-1].name)
        for name, table in self._tables.items():
            # With one array on both sides, the runtime writes only the new rows.
            self._binding.bind_ortvalue_input(name, value := onnxruntime.OrtValue.ortvalue_from_numpy(table))
            self._binding.bind_ortvalue_output(name + AFTER, value)

    def paint(self, picture: np.ndarray, changed: np.ndarray | None = None) -> Features:
        height, width = picture.shape[:2]
        if changed is None:
            changed = np.ones((height // BLOCK, width // BLOCK), bool)
        if not changed.any():
            return Features(self._cells, reached(changed, CELL))
        wanted = {stride: reached(changed, stride) for stride in STRIDES}
        inputs = {f"at{stride}": np.flatnonzero(positions) for stride, positions in wanted.items()}
        inputs[self._picture.name] = picture[None].astype(np.float32)
        for name, array in inputs.items():
            self._binding.bind_cpu_input(name, array)
        # The runtime would take the last result's size for this one's.
        self._binding.bind_output(self._session.get_outputs()[-1].name)
        self._session.run_with_iobinding(self._binding)
        new = self._binding.get_outputs()[0].numpy()
        # A copy, since earlier features may still be in use.
        self._cells = np.empty_like(new) if wanted[CELL].all() else self._cells.copy()
        self._cells[inputs[f"at{CELL}"]] = new
        return Features(self._cells, wanted[CELL])


def canvas_for(runtime: Runtime) -> Canvas:
    return _SparseCanvas(runtime) if isinstance(runtime, OnnxRuntime) and runtime.is_sparse else Canvas(runtime)


def reached(changed: np.ndarray, stride: int) -> np.ndarray:
    """The positions at that stride which are worked on, when these blocks have changed."""
    margin, side = STRIDES[stride] // BLOCK, max(1, stride // BLOCK)
    kernel = np.ones((side + 2 * margin, side + 2 * margin), np.uint8)
    near = cv2.dilate(changed.view(np.uint8), kernel, anchor=(margin, margin))[::side, ::side].view(bool)
    return near if stride >= BLOCK else near.repeat(BLOCK // stride, axis=0).repeat(BLOCK // stride, axis=1)
