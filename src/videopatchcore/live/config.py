"""What to watch, and where to report."""

import os
import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ..errors import InputError, UsageError

C = TypeVar("C", bound=BaseModel)


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


class CameraConfig(_Strict):
    source: str = Field(repr=False)
    model: Path
    sensitivity: float | None = None


class Options(_Strict):
    sensitivity: float = 1.0
    fps: float | None = None
    timezone: str | None = None
    clock: str | None = None
    join: bool = False
    webhook: str | None = Field(None, repr=False)
    mqtt: str | None = Field(None, repr=False)
    recordings: Path | None = None
    recordings_gb: float = Field(2, gt=0)
    cooldown_s: float = Field(30, ge=0)
    status_s: float = Field(60, ge=0.1)


class Config(Options):
    cameras: dict[str, CameraConfig] = Field(min_length=1)


def validated(kind: type[C], values: dict[str, Any], origin: str) -> C:
    """The message names the setting and never its value, which may hold a password."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
    reason = "there is no such setting" if problem["type"] == "extra_forbidden" else problem["msg"].lower()
    raise UsageError(f"{origin}: {'.'.join(map(str, problem['loc']))}: {reason}.")


def read_config(path: Path, overrides: dict[str, Any]) -> Config:
    """Paths in the file are relative to it."""
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (UnicodeError, tomllib.TOMLDecodeError) as error:
        raise UsageError(f"{path} is not valid TOML: {getattr(error, 'reason', error)}.") from None
    config = validated(Config, values | overrides, str(path))
    for camera in config.cameras.values():
        camera.model = path.parent / camera.model.expanduser()
        if camera.source and os.path.exists(path.parent / camera.source):  # noqa: PTH110 (it must not raise)
            camera.source = str(path.parent / camera.source)
    if config.recordings and "recordings" not in overrides:
        config.recordings = path.parent / config.recordings.expanduser()
    return config
