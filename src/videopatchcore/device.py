"""Whether there is a GPU."""

import ctypes
import sys
from functools import cache


@cache
def torch_device() -> str | None:
    """The device for PyTorch to work on, or None where ONNX Runtime and NumPy do the work."""
    # Asking PyTorch takes seconds, so first see whether there is a driver at all.
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    import torch

    return "cuda" if torch.cuda.is_available() else None
