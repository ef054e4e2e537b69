"""Whether there is a GPU that works."""

import ctypes
import logging
import sys
import warnings

from ..extras import has_extra

log = logging.getLogger("videopatchcore")


def torch_device() -> str | None:
    """The device for PyTorch to work on, or None where ONNX Runtime and NumPy do the work."""
    # Asking PyTorch takes seconds, so first see whether there is a driver at all.
    if not _has_driver() or not has_extra("cuda"):
        return None
    import torch

    try:
        with warnings.catch_warnings(action="ignore"):
            if not torch.cuda.is_available():
                return None
            # A card counts as available even if this PyTorch has no kernels for it.
            trial = torch.ones((1, 8, 8, 8), device="cuda")
            torch.nn.functional.conv2d(trial, trial).item()
    except RuntimeError as error:
        log.warning("PyTorch cannot use this GPU, so the CPU is used (%s).", str(error).splitlines()[0])
        return None
    return "cuda"


def _has_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True
