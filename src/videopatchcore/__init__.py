"""Finds when, where and why something unusual happens in a fixed camera's footage."""

import importlib
from typing import TYPE_CHECKING, Any

from .errors import InputError, UsageError, VpcError
from .version import __version__

if TYPE_CHECKING:
    from .api.fit import fit
    from .api.model import Model, load
    from .engine.detector import Detector
    from .engine.event import Event, EventStart
    from .engine.results import Results
    from .engine.scores import Scores
    from .research.evaluate import evaluate

__all__ = [
    "Detector",
    "Event",
    "EventStart",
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
    "Detector": ".engine.detector",
    "Event": ".engine.event",
    "EventStart": ".engine.event",
    "Model": ".api.model",
    "Results": ".engine.results",
    "Scores": ".engine.scores",
    "evaluate": ".research.evaluate",
    "fit": ".api.fit",
    "load": ".api.model",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
