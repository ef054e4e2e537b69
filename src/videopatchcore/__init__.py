"""Finds when, where and why something unusual happens in a fixed camera's footage."""

import importlib
from typing import TYPE_CHECKING, Any

from .errors import InputError, UsageError, VpcError
from .version import __version__

if TYPE_CHECKING:
    from .evaluation.evaluate import evaluate
    from .model.api import Model, fit, load
    from .model.results import Event, Results, Scores

__all__ = [
    "Event",
    "InputError",
    "Model",
    "Results",
    "Scores",
    "UsageError",
    "VpcError",
    "__version__",
    "evaluate",
    "fit",
    "load",
]

# Imported on first use, so that `vpc --help` does not wait for the runtimes.
_HOMES = {
    "evaluate": ".evaluation.evaluate",
    **dict.fromkeys(["Model", "fit", "load"], ".model.api"),
    **dict.fromkeys(["Event", "Results", "Scores"], ".model.results"),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name], __name__), name)
