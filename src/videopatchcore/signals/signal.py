"""A signal is one kind of oddness. To add one, subclass `Strongest` in a new file, and list it in a preset."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from ..backends.backend import Backend
from ..memory.bank import Bank, Capacity
from ..memory.index import Index
from ..memory.latest import Latest
from ..video.clips import Span
from .extractor import Basis, Extractor, Sight
from .patches import Patches, Seen

Positive = Annotated[float, Field(gt=0)]
NotNegative = Annotated[float, Field(ge=0)]
OpenShare = Annotated[float, Field(gt=0, lt=1)]  # neither none nor all

# Called for each clip of a timeline in order. It gives the patches to memorize.
Memorizer = Callable[[Seen, Span], Patches]


@dataclass(frozen=True)
class Scale:
    """What puts one signal's distances on the score's scale."""

    centre: float
    gain: float
    usual: float  # the median distance of normal clips


@dataclass(frozen=True)
class Contrast:
    """How a flagged patch differs from the nearest normal one, where two pictures do not show that."""

    text: str
    arrows: tuple[np.ndarray, np.ndarray] | None = None  # the way that each goes


@dataclass(frozen=True)
class HeldOut:
    """Normal footage, measured as if the memories had not seen it."""

    signals: Sequence[Signal]
    distances: dict[str, np.ndarray]  # by signal, one for each clip
    share: float  # of it, that has to stay under a threshold
    reach: Callable[[np.ndarray], float]  # from a value for each clip, what that share stays under once smoothed
    is_start: bool = False  # the scales are where a long fit starts from, to raise them as all its footage demands


class Changes:
    """Leaves out the patches that are as they were, which a memory holds already.

    Calibration hides a moment's own surroundings in time, so all are repeated now and then.
    """

    def __init__(self) -> None:
        self._latest = Latest()
        self._repeat_s = 0.0

    def of(self, patches: Patches, span: Span, places: np.ndarray | None = None) -> Patches:
        """Without `places`, their order tells them apart."""
        if not len(patches.boxes):
            return patches
        if span.start_s >= self._repeat_s:
            self._latest, self._repeat_s = Latest(), span.start_s + max(1, span.key.time_s / 8)
        return patches[
            self._latest.replace(np.arange(len(patches.boxes)) if places is None else places, patches.vectors)
        ]


class Signal(BaseModel):
    """Its fields are its constants. A model stores them, and so scores as it did whatever the defaults become."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True)

    name: ClassVar[str]
    headline: ClassVar[str]
    meaning: ClassVar[str]
    # A fault of the camera has no part in the score below 1. From there on it is an event at any sensitivity.
    is_fault: ClassVar[bool] = False
    is_view: ClassVar[bool] = False  # the fault that tells one camera's view from another
    # What it sees can stand still, and so become part of the recent memory.
    settles: ClassVar[bool] = False
    lingers: ClassVar[bool] = False  # it sees only what stands, so a passer-by can hide that for seconds
    # It tells what a thing looks like, by which a lesson knows that thing again. A preset has one such signal.
    is_look: ClassVar[bool] = False
    is_movement: ClassVar[bool] = False  # what it flags does not show in a still picture
    needs: ClassVar[tuple[str, ...]] = ()  # the extractor's arrays that only some models have
    covers_picture: ClassVar[bool] = False  # its patches do, so most of them are background

    # Distances to what a lesson adds count this many times.
    lesson_strictness: Positive = 1

    def see(self, sight: Sight) -> Seen | None:
        """It runs on a worker, for several clips at once. None if the last patches hold for this clip too."""
        raise NotImplementedError

    def see_still(self, sight: Sight) -> Seen | None:
        """For a clip in which nothing has changed."""
        return None

    def judges(self, frame_s: float) -> bool:
        """Whether it can tell anything from frames this far apart."""
        return True

    def adopt(self, portable: np.ndarray, extractor: Extractor) -> np.ndarray:
        """This fit's vectors, from those that `Seen.portable` gave under any fit."""
        return extractor.adopt(portable) if self.is_look else portable.astype(np.float32)

    def index(self, bank: Bank, basis: Basis, backend: Backend) -> Index:
        # Where the encoder runs on the CPU, a GPU would cost more to start than it saves.
        return Index(bank, backend, on_host=not basis.encoder.can_use_gpu)

    def discounted(self, distances: np.ndarray, typical: Callable[[float], float]) -> np.ndarray:
        """A clip's distances, in the light of what its typical patch has: see `Index.typical`."""
        return distances

    def contrast(self, flagged: np.ndarray, normal: np.ndarray) -> Contrast | None:
        return None

    def memorizer(self) -> Memorizer:
        changes = Changes()
        return lambda seen, span: changes.of(seen.memorize, span, seen.places)

    def capacity(self, usual: Capacity) -> Capacity:
        return usual

    def calibrate(self, held_out: HeldOut) -> Scale:
        raise NotImplementedError

    def level(self, distances: np.ndarray, scale: Scale) -> np.ndarray:
        raise NotImplementedError


class Strongest(Signal):
    """It has a threshold of its own, and a level of nearly 0 at its usual distances."""

    weight: NotNegative = 1
    floor: Positive = 0.1  # below this, differences between distances are noise
    least: Positive = 0.2  # the lowest threshold, in natural logarithms above the usual distance
    quiet_share: OpenShare = 0.75  # of normal clips, which stay at a level of 0
    quiet_below: NotNegative = 0  # so do all distances below this, however calm the normal footage is
    softness: Positive = 0.03  # its level fades to nothing over this many natural logarithms
    margin: Positive = 1.1  # its threshold lies this far above where normal footage reaches

    def calibrate(self, held_out: HeldOut) -> Scale:
        distances = held_out.distances[self.name]
        if held_out.is_start and self.settles:
            # Hours away, most of what is unfamiliar stands still, and the recent memory will see to that.
            distances = np.minimum(distances, np.median(distances))
        centre, usual = float(np.quantile(np.log(distances + self.floor), self.quiet_share)), np.median(distances)
        centre = max(centre, float(np.log(self.quiet_below + self.floor)))
        reach = held_out.reach(self.level(distances, Scale(centre, 1, 0)))
        return Scale(centre, self.weight / max(self.margin * reach, self.least), float(usual))

    def level(self, distances: np.ndarray, scale: Scale) -> np.ndarray:
        excess = np.log(distances + self.floor) - scale.centre
        return scale.gain * self.softness * np.logaddexp(0, excess / self.softness)
