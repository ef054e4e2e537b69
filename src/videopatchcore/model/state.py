"""Everything that a model knows. It never changes: a lesson gives a new one."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from ..errors import InputError
from ..memory.bank import Bank
from ..signals.extractor import Basis
from ..signals.landmarks import are_in_place
from ..signals.presets import Preset
from ..signals.settings import Scoring
from ..signals.signal import Positive, Scale, Signal
from ..video.inputs import find_videos
from ..video.source import Video
from .evidence import Evidence


@dataclass(frozen=True)
class Moment:
    """A point in the normal footage that the rest of it does not explain well."""

    source: int
    time_s: float
    score: float
    cause: str


@dataclass(frozen=True)
class Calibration:
    scales: dict[str, Scale]  # by signal
    held_out_s: Positive
    alarms: int  # in the held-out footage, each part of it under the threshold that the other parts set
    least_normal: list[Moment]

    @property
    def false_alarms_per_hour(self) -> float:
        """The lowest rate that this much footage can vouch for: a Poisson bound at about 95%."""
        events = self.alarms + 1
        return events * (1 - 1 / (9 * events) + 1.645 / (3 * events**0.5)) ** 3 * 3600 / self.held_out_s


@dataclass(frozen=True)
class Source:
    """Footage that rows of the memories came from."""

    id: int
    kind: Literal["fit", "learned"]
    video: str  # as it was named
    path: str | None  # absolute, to show what normal looked like and to learn a lesson again
    fingerprint: str
    start_s: float
    end_s: float
    frames: Annotated[int, Field(gt=0)]
    fps: Positive
    learned_at: str | None = None  # UTC
    event: str | None = None  # its id, for a lesson that teaches an event and not a stretch


@dataclass(frozen=True)
class State:
    id: str  # of the fit; lessons leave it as it is
    preset: str
    settings: Preset
    signals: list[Signal]
    scoring: Scoring
    basis: Basis
    banks: dict[str, Bank]  # by signal
    calibration: Calibration
    sources: list[Source]
    next_source: int  # ids are never used twice
    events: dict[int, Evidence] = field(default_factory=dict)  # what those lessons teach, by source

    @cached_property
    def look(self) -> Signal:
        return next(signal for signal in self.signals if signal.is_look)

    @property
    def names(self) -> list[str]:
        return [signal.name for signal in self.signals]

    @property
    def fps(self) -> float:
        """The normal footage's frame rate, which footage that states none is assumed to share."""
        return round(self.sources[0].fps, 3)

    @property
    def lessons(self) -> list[Source]:
        return [source for source in self.sources if source.kind == "learned"]

    @property
    def taught_events(self) -> list[str]:
        """Their ids."""
        return [source.event for source in self.sources if source.event]

    def signal(self, name: str) -> Signal:
        return self.signals[self.names.index(name)]

    def source(self, id: int) -> Source:
        return next(source for source in self.sources if source.id == id)

    def level(self, signal: Signal, distances: np.ndarray) -> np.ndarray:
        return signal.level(distances, self.calibration.scales[signal.name])

    def levels(self, distances: Iterable[float]) -> np.ndarray:
        """From one distance for each signal."""
        scales = self.calibration.scales
        return np.array([_level(s, scales[s.name], each) for s, each in zip(self.signals, distances, strict=True)])

    def is_blind(self, fault: Signal, distance: float, thumbnail: np.ndarray) -> bool:
        """Whether a picture this far from the fault's memory has lost the view, and is not just in shadow."""
        if self.level(fault, np.array(distance)) < 1:
            return False
        known = self.basis.arrays.get("landmarks") if fault.is_view else None
        return known is None or not are_in_place(known, thumbnail)


@lru_cache(maxsize=1024)
def _level(signal: Signal, scale: Scale, distance: float) -> float:
    """From clip to clip, most distances stay as they are."""
    return float(signal.level(np.array(distance), scale))


def footage_of(source: Source) -> Video:
    """Another recording under the same name must not pass for it."""
    if source.path is None:
        raise InputError("it was learned from arrays")
    if not Path(source.path).exists():
        raise InputError(f"{source.path} is no longer there")
    videos, _ = find_videos(source.path, source.fps)
    if not videos or videos[0].fingerprint() != source.fingerprint:
        raise InputError(f"{source.path} has changed")
    return videos[0]
