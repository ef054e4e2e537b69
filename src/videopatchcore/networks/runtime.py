"""Running a network: ONNX Runtime on a CPU, PyTorch on CUDA."""

import ctypes
import sys
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

import numpy as np
import onnxruntime

Array = Any  # a NumPy array or a PyTorch tensor


class Runtime(Protocol):
    batch: int  # pictures that are worth running at once

    def __call__(self, pictures: np.ndarray) -> tuple[Array, Array]:
        """The float32 maps of stride 8 and 16, channels last, left on the runtime's device."""


def onnx_session(graph: Path | bytes) -> onnxruntime.InferenceSession:
    """Single-threaded: the workers run it side by side."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


class OnnxRuntime:
    batch = 1

    def __init__(self, graph: Path | bytes) -> None:
        self._session = onnx_session(graph)

    def __call__(self, pictures: np.ndarray) -> tuple[Array, Array]:
        layer2, layer3 = self._session.run(None, {"pictures": pictures})
        return layer2, layer3


class TorchRuntime:
    batch = 128

    def __init__(self, trunk: Any, device: str, precision: str) -> None:
        import torch

        self._device = device
        self._trunk = trunk.to(device, getattr(torch, precision), memory_format=torch.channels_last)

    def __call__(self, pictures: np.ndarray) -> tuple[Array, Array]:
        import torch

        layer2, layer3 = self._trunk(torch.from_numpy(pictures).to(self._device))
        return layer2.float(), layer3.float()


@cache
def has_cuda() -> bool:
    # Asking PyTorch takes seconds, so first see whether there is a driver at all.
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()


def library_of(array: Array) -> ModuleType:
    """NumPy or PyTorch, so that pooling is written once and runs where the maps are."""
    return np if isinstance(array, np.ndarray) else sys.modules["torch"]


def beside(constant: np.ndarray, array: Array) -> Array:
    return constant if isinstance(array, np.ndarray) else array.new_tensor(constant)


def to_numpy(array: Array) -> np.ndarray:
    return array if isinstance(array, np.ndarray) else array.cpu().numpy()
