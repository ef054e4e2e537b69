"""What every preset's settings decide."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from ..backends.backend import Backend
from ..backends.encoder import Precision
from ..extras import require_extra
from ..memory.bank import Capacity
from ..video.mask import Mask
from ..video.source import Video
from .extractor import Basis, Extractor, Options, View
from .signal import Signal

Share = Annotated[float, Field(ge=0, le=1)]


@dataclass(frozen=True)
class Smoothing:
    sigma: Annotated[float, Field(ge=0)]
    ahead: Annotated[float, Field(ge=0)]
    unit: Literal["frames", "seconds"]


@dataclass(frozen=True)
class Scoring:
    """How the signals' levels become a score. A model stores it."""

    smoothing: Smoothing
    # The score is this root of the sum of the levels to this power. The higher it is, the less do many signals that
    # are all a little raised add up to.
    power: Annotated[float, Field(ge=1, le=8)]


class Settings(BaseModel):
    """The fields are what users can set. An extractor adds its own, and a preset the rest."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True)

    encoder: str
    precision: Precision | Literal["auto"] = "auto"

    def feature_kind(self) -> dict[str, object]:
        """The settings that two fits must share for an event's evidence to mean the same to both."""
        raise NotImplementedError

    def check(self, options: Options) -> None:
        """Refuse what is wrong or not installed, before a fit starts."""
        if self.precision == "float16":
            require_extra("cuda", "The precision float16")

    def wants_gpu(self, backend: Backend) -> bool:
        """Looking for one takes seconds, so only where the precision depends on it."""
        return self.precision in ("auto", "float16") and backend.device is not None

    def refusals(self, videos: Sequence[Video], options: Options) -> dict[str, str]:
        """The reason for each video that the extractor cannot read, by name."""
        return {}

    def stamp(self, video: Video, options: Options) -> object:
        """Whatever else than the video and the model decides its features."""
        return None

    def basis(self, videos: Sequence[Video], view: View, mask: Mask, backend: Backend, options: Options) -> Basis:
        raise NotImplementedError

    def open(self, basis: Basis, backend: Backend, options: Options) -> Extractor:
        raise NotImplementedError

    def signals(self) -> list[Signal]:
        """For a new model, in the order of every table's columns."""
        raise NotImplementedError

    def scoring(self) -> Scoring:
        raise NotImplementedError

    def capacity(self) -> Capacity:
        raise NotImplementedError
