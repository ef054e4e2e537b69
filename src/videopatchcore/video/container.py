"""Opening a file or a stream with FFmpeg."""

import warnings
from typing import Any

import av
from av.container import InputContainer

# PyAV 18 fails on a title that is not UTF-8 unless it is told not to. Later versions have no such argument.
_LENIENT: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}

# Options are given before the format is known, so some never apply.
warnings.filterwarnings("ignore", "The demuxer did not use", module=__name__)


def open_container(target: str, **options: Any) -> InputContainer:
    return av.open(target, "r", **(options | _LENIENT))
