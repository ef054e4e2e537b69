"""The presets, and what their settings mean to each stage."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from .errors import UsageError

Precision = Literal["int8", "float16", "float32"]
Share = Annotated[float, Field(ge=0, le=1)]

LOOKAHEAD_S = 0.7


@dataclass(frozen=True)
class Capacity:
    """A memory keeps at most `rows` patches if that is set, and else `ratio` of them."""

    rows: int | None = None
    ratio: float = 1.0
    over_all: bool = False


@dataclass(frozen=True)
class Smoothing:
    sigma: float
    ahead: float
    unit: Literal["frames", "seconds"]


@dataclass(frozen=True)
class WeightedSum:
    """The published fusion: a weighted sum of standardised streams, each a weighted sum of memories."""

    streams: list[tuple[float, dict[str, float]]]
    power: float


@dataclass(frozen=True)
class Strongest:
    """Each memory has a threshold of its own, adds nothing at its usual level, and is summed in squares."""

    weights: dict[str, float]
    floors: dict[str, float]  # distances below which differences are noise
    least: dict[str, float]  # the lowest threshold, in natural logarithms above the usual distance


class _Common(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    encoder: str
    precision: Precision | Literal["auto"] = "auto"

    lesson_strictness: ClassVar[dict[str, float]] = {}


class ObjectSettings(_Common):
    extractor: Literal["objects"] = "objects"
    encoder: str = "resnet101_clip.openai"
    detector: str = "facebook/detr-resnet-50"
    classes: tuple[str, ...] = Field(default=("person", "bicycle", "car", "motorcycle", "truck"), min_length=1)
    memorize_confidence: Share = 0.8
    infer_confidence: Share = 0.6
    margin: float = Field(default=0.2, ge=0, le=4)
    crop_pixels: int = Field(default=224, ge=8, le=224)
    clip_frames: int = Field(default=4, ge=3, le=64)
    channels: int = Field(default=64, ge=1)
    coreset_ratio: float = Field(default=0.25, gt=0, le=1)
    coreset_scope: Literal["video", "all"] = "video"
    power: float = Field(default=2, gt=0, le=8)
    spatial_weight: Share = 0.5
    local_weight: Share = 0.9
    sigma_frames: float = Field(default=12, ge=0, le=1000)

    @field_validator("classes", mode="before")
    @classmethod
    def _split(cls, classes: Any) -> Any:
        return [name.strip() for name in classes.split(",")] if isinstance(classes, str) else classes

    @field_validator("detector")
    @classmethod
    def _anchor(cls, detector: str) -> str:
        """The model is used from other folders too."""
        return str(Path(detector).resolve()) if Path(detector).exists() else detector

    @property
    def capacity(self) -> Capacity:
        return Capacity(ratio=self.coreset_ratio, over_all=self.coreset_scope == "all")

    @property
    def fusion(self) -> WeightedSum:
        local = {"spatial": self.spatial_weight, "temporal": 1 - self.spatial_weight}
        return WeightedSum([(self.local_weight, local), (1 - self.local_weight, {"highlevel": 1})], self.power)

    @property
    def smoothing(self) -> Smoothing:
        return Smoothing(self.sigma_frames, 4 * self.sigma_frames, "frames")


class DenseSettings(_Common):
    extractor: Literal["dense"] = "dense"
    encoder: str = "resnet50_clip.openai"
    cells: int = Field(default=384, ge=24, le=8192)
    dimensions: int = Field(default=256, ge=8, le=2048)
    colour: bool = False
    clip_s: float = Field(default=4 / 15, ge=0.05, le=LOOKAHEAD_S)
    memory_rows: int = Field(default=4000, ge=100, le=1_000_000)
    appearance_weight: float = Field(default=1, ge=0, le=10)
    motion_weight: float = Field(default=1, ge=0, le=10)
    scene_weight: float = Field(default=1, ge=0, le=10)
    sigma_s: float = Field(default=0.5, ge=0, le=10)

    # Speed says little about what moved, so a learned speed holds only close to where it was shown.
    lesson_strictness: ClassVar[dict[str, float]] = {"motion": 3}

    @property
    def capacity(self) -> Capacity:
        return Capacity(rows=self.memory_rows)

    @property
    def fusion(self) -> Strongest:
        return Strongest(
            {"appearance": self.appearance_weight, "motion": self.motion_weight, "scene": self.scene_weight},
            {"appearance": 0.1, "motion": 0.5, "scene": 0.1},
            {"appearance": 0.19, "motion": 0.27, "scene": 0.5},
        )

    @property
    def smoothing(self) -> Smoothing:
        # A clip's score is known only at its end, which uses up part of the lookahead.
        return Smoothing(self.sigma_s, LOOKAHEAD_S - self.clip_s, "seconds")


Settings = ObjectSettings | DenseSettings

DEFAULT_PRESET = "realtime"
PRESETS: dict[str, Settings] = {
    "realtime": DenseSettings(),
    "paper": ObjectSettings(),
    "paper-avenue": ObjectSettings(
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
    "paper-corridor": ObjectSettings(margin=0, coreset_ratio=0.1, power=1, sigma_frames=19),
}


def resolve_settings(preset: str, overrides: Mapping[str, Any]) -> Settings:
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
