"""Things that stand where nothing like them normally does."""

from collections.abc import Callable

import numpy as np

from ..backends.backend import Backend
from ..backends.search import Guesses
from ..memory.bank import Bank, Capacity
from ..memory.index import Index
from .extractor import Basis, Extractor, Sight
from .grid import cell_boxes
from .patches import Patches, Seen, centres
from .signal import NotNegative, OpenShare, Positive, Strongest


class Lingering(Strongest):
    """Its memory has no passers-by, so a bag is not excused by the people who carry one."""

    name = "lingering"
    headline = "Something stays"
    meaning = "Something was left, taken away, or lies or stands here for longer than things normally do."
    settles = True
    lingers = True
    needs = ("usual",)

    least: Positive = 0.125
    quiet_share: OpenShare = 0.9
    quiet_below: NotNegative = 0.72  # a cloud does as much to the ground
    softness: Positive = 0.015
    place: Positive = 1.5  # the distance across the whole frame, beside a patch's length of about 1
    clear: Positive = 0.38  # the typical patch's distance, at most, in familiar conditions
    haze: NotNegative = 3  # how many times as much as the typical patch the worst one suffers in others

    def see(self, sight: Sight) -> Seen | None:
        if not (standing := sight.features.get("standing")):
            return None
        boxes = standing.query.boxes
        patches = Patches(self._placed(standing.query.vectors, boxes), boxes)
        return Seen(
            patches,
            patches,
            lambda rows: self._placed(standing.portable(rows), boxes[rows]),
            places=standing.places,
        )

    def discounted(self, distances: np.ndarray, typical: Callable[[float], float]) -> np.ndarray:
        """Noise and a strange light stand everywhere, and the threshold is too low to let them be."""
        if distances.max(initial=0) <= self.clear:
            return distances
        return np.sqrt(np.maximum(distances**2 - self.haze * max(0, typical(self.clear) ** 2 - self.clear**2), 0))

    def adopt(self, portable: np.ndarray, extractor: Extractor) -> np.ndarray:
        return np.hstack([extractor.adopt(portable[:, :-2]), portable[:, -2:].astype(np.float32)])

    def capacity(self, usual: Capacity) -> Capacity:
        return Capacity(rows=usual.rows and usual.rows // 2)

    def index(self, bank: Bank, basis: Basis, backend: Backend) -> Index:
        boxes = cell_boxes(basis.encoder.record.size, 2)
        boxes = boxes[~basis.mask.hides(boxes)]
        return _ByPlace(bank, Bank.of(self._placed(basis.arrays["usual"], boxes), boxes, 0, 0), backend)

    def _placed(self, vectors: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        return np.hstack([vectors, self.place * centres(boxes)])


class _ByPlace(Index):
    """Each place's usual look is never hidden: a memory has so few rows of it that holding out would lose all."""

    def __init__(self, bank: Bank, usual: Bank, backend: Backend) -> None:
        self.bank = bank
        self._all = Index(Bank.join([usual, bank]), backend, on_host=True)

    def outliers(
        self, queries: np.ndarray, beyond: float, hidden: np.ndarray | None = None, guesses: Guesses | None = None
    ) -> np.ndarray:
        if hidden is not None:
            hidden = np.concatenate([np.zeros(len(self._all.bank) - len(hidden), bool), hidden])
        return self._all.outliers(queries, beyond, hidden, guesses)

    def nearest(self, query: np.ndarray) -> int | None:
        """What normally is in that very place shows best what has come or gone."""
        if not len(self.bank):
            return None
        offsets = self.bank.vectors - query
        return int(np.lexsort([np.linalg.norm(offsets, axis=1), np.linalg.norm(offsets[:, -2:], axis=1)])[0])
