"""The optional parts of an install."""

import shlex
import sys
from importlib.util import find_spec

from .errors import VpcError

MODULES = {
    "cuda": ("timm", "torch"),
    "encoders": ("onnxscript", "timm", "torch"),
    "eval": ("matplotlib", "scipy", "sklearn"),
    "mqtt": ("paho",),
    "notify": ("apprise",),
    "paper": ("onnxscript", "timm", "torch", "transformers"),
    "ray": ("ray",),
}


def has_extra(extra: str) -> bool:
    """Without importing it, which can take seconds."""
    return all(find_spec(module) for module in MODULES[extra])


def require_extra(extra: str, feature: str) -> None:
    if not has_extra(extra):
        command = f'{shlex.quote(sys.executable)} -m pip install "videopatchcore[{extra}]"'
        raise VpcError(f"{feature} needs the extra '{extra}'. To install it, run: {command}")
