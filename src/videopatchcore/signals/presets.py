"""The presets: an extractor, a list of signals, and how their levels become a score."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field, ValidationError

from ..errors import UsageError
from ..memory.bank import Capacity
from .appearance import Appearance
from .camera import Camera
from .cells import LOOKAHEAD_S, CellSettings
from .direction import Direction
from .lingering import Lingering
from .motion import Motion
from .pauses import Frozen, Stoppage
from .published.settings import ObjectSettings
from .published.signals import HighLevel, Spatial, Temporal
from .scene import Scene
from .settings import Scoring, Share, Smoothing
from .signal import Signal


class Realtime(CellSettings):
    memory_rows: int = Field(default=4000, ge=100, le=1_000_000)
    appearance_weight: float = Field(default=1, ge=0, le=10)
    motion_weight: float = Field(default=1, ge=0, le=10)
    scene_weight: float = Field(default=1, ge=0, le=10)
    lingering_weight: float = Field(default=1, ge=0, le=10)
    direction_weight: float = Field(default=1, ge=0, le=10)
    stoppage_weight: float = Field(default=1, ge=0, le=10)
    sigma_s: float = Field(default=0.5, ge=0, le=10)

    def signals(self) -> list[Signal]:
        return [
            Appearance(weight=self.appearance_weight),
            Motion(weight=self.motion_weight),
            Scene(weight=self.scene_weight),
            Camera(),
            Lingering(weight=self.lingering_weight),
            Direction(weight=self.direction_weight),
            Stoppage(weight=self.stoppage_weight),
            Frozen(),
        ]

    def scoring(self) -> Scoring:
        # A clip's score is known only at its end, which uses up part of the lookahead.
        return Scoring(Smoothing(self.sigma_s, LOOKAHEAD_S - self.clip_s, "seconds"), power=2.5)

    def capacity(self) -> Capacity:
        return Capacity(rows=self.memory_rows)


class Paper(ObjectSettings):
    coreset_ratio: float = Field(default=0.25, gt=0, le=1)
    coreset_scope: Literal["video", "all"] = "video"
    power: float = Field(default=2, gt=0, le=8)
    spatial_weight: Share = 0.5
    local_weight: Share = 0.9
    sigma_frames: float = Field(default=12, ge=0, le=1000)

    def signals(self) -> list[Signal]:
        local, power = self.local_weight, self.power
        return [
            Spatial(stream="local", stream_weight=local, weight=self.spatial_weight, power=power),
            Temporal(stream="local", stream_weight=local, weight=1 - self.spatial_weight, power=power),
            HighLevel(stream="global", stream_weight=1 - local, power=power),
            Camera(),
        ]

    def scoring(self) -> Scoring:
        return Scoring(Smoothing(self.sigma_frames, 4 * self.sigma_frames, "frames"), power=1)

    def capacity(self) -> Capacity:
        return Capacity(ratio=self.coreset_ratio, over_all=self.coreset_scope == "all")


Preset = Realtime | Paper

DEFAULT_PRESET = "realtime"
PRESETS: dict[str, Preset] = {
    "realtime": Realtime(),
    "paper": Paper(),
    "paper-avenue": Paper(
        memorize_confidence=0.7,
        margin=0,
        crop_pixels=64,
        clip_frames=10,
        channels=32,
        coreset_ratio=0.01,
        power=4,
        spatial_weight=0.7,
        local_weight=0.7,
        sigma_frames=17,
    ),
    "paper-corridor": Paper(margin=0, coreset_ratio=0.1, power=1, sigma_frames=19),
}


def signal_kinds() -> dict[str, type[Signal]]:
    """The signals that a model can list, by name."""
    return {signal.name: type(signal) for preset in PRESETS.values() for signal in preset.signals()}


def resolve_settings(preset: str, overrides: Mapping[str, Any]) -> Preset:
    if preset not in PRESETS:
        raise UsageError(f"There is no preset {preset!r}. Choose from: {', '.join(PRESETS)}.")
    base = PRESETS[preset]
    names = [name for name in type(base).model_fields if name != "extractor"]
    for name in overrides:
        if name not in names:
            raise UsageError(f"The preset {preset!r} has no setting {name!r}. It has: {', '.join(names)}.")
    try:
        return base.model_validate({**base.model_dump(), **overrides})
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        reasons = " or ".join(e["msg"].removeprefix("Input ") for e in error.errors() if e["loc"][0] == name)
        raise UsageError(f"The setting {name} cannot be {overrides[name]!r}: it {reasons}.") from None
