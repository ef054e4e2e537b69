"""The lines that watching gives."""

import re
from datetime import datetime
from typing import Any

Message = dict[str, Any]


def message(kind: str, at: float, **fields: Any) -> Message:
    return {"type": kind, "time": timestamp(at), **fields}


def timestamp(at: float) -> str:
    return datetime.fromtimestamp(at).astimezone().isoformat(timespec="milliseconds")


def slug(camera: str) -> str:
    """A camera's name as part of a file name or an MQTT topic."""
    return re.sub(r"[^\w-]+", "_", camera).strip("_")[-60:] or "camera"
