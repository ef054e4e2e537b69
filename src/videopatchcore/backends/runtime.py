"""Running a network: ONNX Runtime on a CPU, PyTorch on CUDA."""

import sys
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

import cv2
import numpy as np
import onnxruntime

from ..errors import InputError, VpcError, needing_memory

Array = Any  # a NumPy array or a PyTorch tensor


class Runtime(Protocol):
    batch: int  # pictures that are worth running at once
    channels: int  # of both maps together

    def __call__(self, pictures: Array) -> tuple[Array, Array]:
        """The float32 maps of stride 8 and 16, channels last, left on the runtime's device."""

    def hold(self, array: np.ndarray) -> Array:
        """The array on the runtime's device."""

    def crops(self, pictures: np.ndarray, boxes: np.ndarray, first_side: int, side: int) -> Array:
        """Each box from each picture, resized to `first_side` and then, with aligned corners, to `side`."""


def onnx_session(graph: Path | bytes) -> onnxruntime.InferenceSession:
    """Single-threaded: the workers run it side by side."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


class OnnxRuntime:
    batch = 1

    def __init__(self, graph: Path | bytes) -> None:
        # A model's graph may come from anyone, and this key would have the runtime read a file that it names.
        if isinstance(graph, bytes) and b"location" in graph:
            raise InputError("The model's encoder refers to other files, which one made by `fit` never does.")
        try:
            with needing_memory("the encoder"):
                self.session = onnx_session(graph)
            (pictures, *others), outputs = self.session.get_inputs(), self.session.get_outputs()
            self._input, self.is_sparse = pictures.name, bool(others)  # only a `Canvas` can run it then
            self.channels = sum(int(output.shape[-1]) for output in outputs if output.type == "tensor(float)")
        except VpcError:
            raise
        except Exception as error:  # the runtime's errors share no base class
            raise InputError(
                f"ONNX Runtime {onnxruntime.__version__} cannot run the model's encoder: upgrade it, or fit again."
            ) from error

    def __call__(self, pictures: np.ndarray) -> tuple[Array, Array]:
        layer2, layer3 = self.session.run(None, {self._input: np.asarray(pictures, np.float32)})
        return layer2, layer3

    def hold(self, array: np.ndarray) -> np.ndarray:
        return array

    def crops(self, pictures: np.ndarray, boxes: np.ndarray, first_side: int, side: int) -> np.ndarray:
        return cut_crops(pictures, boxes, first_side, side)


def cut_crops(pictures: np.ndarray, boxes: np.ndarray, first_side: int, side: int) -> np.ndarray:
    size = (first_side, first_side)
    crops = np.stack([cv2.resize(picture[y1:y2, x1:x2], size) for x1, y1, x2, y2 in boxes for picture in pictures])
    if first_side == side:
        return crops
    # `cv2.resize` cannot align corners.
    steps = np.linspace(0, first_side - 1, side)
    matrix = np.maximum(0, 1 - np.abs(steps[:, None] - np.arange(first_side))).astype(np.float32)
    tall = (matrix @ crops.reshape(len(crops), first_side, -1)).reshape(len(crops), side, first_side, 3)
    return matrix @ tall


def library_of(array: Array) -> ModuleType:
    """NumPy or PyTorch, so that pooling is written once and runs where the maps are."""
    return np if isinstance(array, np.ndarray) else sys.modules["torch"]


def beside(constant: np.ndarray, array: Array) -> Array:
    return constant if isinstance(array, np.ndarray) else array.new_tensor(constant)


def to_numpy(array: Array) -> np.ndarray:
    return array if isinstance(array, np.ndarray) else array.cpu().numpy()
