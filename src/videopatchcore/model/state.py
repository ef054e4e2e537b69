"""Everything that a model knows."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..extractors import restore_extractor
from ..extractors.boxes import BoxFiles
from ..extractors.camera import CAMERA
from ..extractors.patches import Extractor
from ..memory.bank import Bank
from ..networks.encoder import Encoder
from ..scoring.calibration import Calibration
from ..scoring.fusion import memory_names
from ..settings import Settings
from ..video.mask import Mask


@dataclass(frozen=True)
class Source:
    """Footage that rows of the memories came from."""

    id: int
    kind: Literal["fit", "learned"]
    video: str  # as it was named
    path: str | None  # absolute, to show what normal looked like
    fingerprint: str
    start_s: float
    end_s: float
    frames: int
    fps: float
    learned_at: str | None = None  # UTC. It tells lessons apart when their ids shift.


@dataclass(frozen=True)
class View:
    """The picture that the model was fitted on."""

    size: tuple[int, int]
    aspect: float


@dataclass(frozen=True)
class State:
    preset: str
    settings: Settings
    view: View
    encoder: Encoder
    mask: Mask
    learned: dict[str, np.ndarray]
    banks: dict[str, Bank]
    sources: list[Source]
    calibration: Calibration

    def extractor(self, box_files: BoxFiles) -> Extractor:
        return restore_extractor(self.settings, self.mask, box_files, self.encoder, self.learned)

    def source(self, id: int) -> Source:
        return next(source for source in self.sources if source.id == id)


def bank_names(settings: Settings) -> list[str]:
    """In the order of every table's columns."""
    return [*memory_names(settings.fusion), CAMERA]
