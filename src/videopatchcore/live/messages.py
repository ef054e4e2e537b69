"""The lines that watching gives."""

import re
import time
from typing import Any

from ..video.segment import timestamp

Message = dict[str, Any]


def message(kind: str, **fields: Any) -> Message:
    return {"type": kind, "time": timestamp(time.time()), **fields}


def slug(camera: str) -> str:
    """A camera's name as part of a file name or an MQTT topic."""
    return re.sub(r"[^\w-]+", "_", camera).strip("_")[-60:] or "camera"
