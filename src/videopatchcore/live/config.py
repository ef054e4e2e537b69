"""What to watch, and where to report."""

import os
import tomllib
from datetime import time
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator, ValidationError, model_validator

from ..commands import seconds_in
from ..errors import InputError, UsageError
from ..fitting.footage import LEAST_FOOTAGE_S
from ..results.areas import MOST_AREAS, MOST_CORNERS
from .schedule import Period

Corners = list[tuple[float, float]]  # in pixels


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _seconds(value: Any) -> Any:
    """TOML takes 12:00:00 without quotes for a time of day."""
    return seconds_in(str(value)) if isinstance(value, str | time) else value


def _corners(region: Any) -> Corners:
    try:
        parts: list[Any] = region.split(",") if isinstance(region, str) else list(region)
        if isinstance(parts[0], list | tuple) and 3 <= len(parts) <= MOST_CORNERS:
            return [(float(x), float(y)) for x, y in parts]
        x, y, width, height = map(float, parts)
        if width > 0 and height > 0:
            return [(x, y), (x + width, y), (x + width, y + height), (x, y + height)]
    except ValueError, TypeError, IndexError:
        pass
    raise ValueError(f"a region is 'X,Y,W,H' in pixels, or a list of 3 to {MOST_CORNERS} corners, each [X, Y]")


Region = Annotated[Corners, PlainValidator(_corners)]
ZoneName = Annotated[str, Field(pattern=r"\S", max_length=60)]
Schedule = Annotated[
    list[Annotated[Period, PlainValidator(lambda text: Period.of(str(text)))]], BeforeValidator(_listed)
]


class CameraOptions(BaseModel):
    """A camera takes those that it does not set from the top of its file."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    sensitivity: float = 1.0
    zones: dict[ZoneName, Region] = Field({}, max_length=MOST_AREAS)
    alert_zones: Annotated[list[str], BeforeValidator(_listed)] = []
    ignore: Annotated[list[Region], BeforeValidator(_listed)] = Field([], max_length=MOST_AREAS)
    schedule: Schedule = []
    least_duration_s: float = Field(0, ge=0)
    learn_for: Annotated[float | None, BeforeValidator(_seconds)] = Field(None, ge=LEAST_FOOTAGE_S, le=31 * 86_400)


class CameraConfig(CameraOptions):
    source: str = Field(repr=False)
    model: Path


class Options(CameraOptions):
    fps: float | None = None
    timezone: str | None = None
    clock: str | None = None
    join: bool = False
    webhook: str | None = Field(None, repr=False)
    mqtt: str | None = Field(None, repr=False)
    notify: Annotated[list[str], BeforeValidator(_listed)] = Field([], repr=False)
    web: str | None = None
    web_url: str | None = None
    recordings: Path | None = None
    recordings_gb: float = Field(2, gt=0)
    cooldown_s: float = Field(30, ge=0)
    status_s: float = Field(60, ge=0.1)


class Config(Options):
    cameras: dict[str, CameraConfig] = Field(min_length=1)

    @model_validator(mode="after")
    def _hand_down(self) -> Self:
        for camera in self.cameras.values():
            for name in CameraOptions.model_fields.keys() - camera.model_fields_set:
                setattr(camera, name, getattr(self, name))
        return self


def validated[C: BaseModel](kind: type[C], values: dict[str, Any], origin: str) -> C:
    """The message names the setting and never a value that may hold a password."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
    reasons = {
        "extra_forbidden": "there is no such setting",
        "value_error": str(problem.get("ctx", {}).get("error")),
    }
    reason = reasons.get(problem["type"], problem["msg"].lower()).rstrip(".")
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
