"""Thinning a stream of patches into a bank, in bounded memory."""

import numpy as np

from ..backends.backend import Backend
from .bank import Bank, Capacity

# What may wait to be thinned. A video of a published benchmark fits, so that its coreset is the paper's.
PENDING_BYTES = 64 << 20
# A part waits on disk, so one that is larger than this is thinned first.
PART_BYTES = 16 << 20


class BankBuilder:
    """Takes one batch of videos' patches, or the parts that such builders made."""

    def __init__(self, capacity: Capacity, backend: Backend) -> None:
        self._backend = backend
        self._capacity = capacity
        self._kept: list[Bank] = []
        self._pending: list[Bank] = []
        self._pending_bytes = 0

    def add(self, patches: Bank) -> None:
        self._pending.append(patches)
        self._pending_bytes += patches.vectors.nbytes + 28 * len(patches)
        if self._pending_bytes > PENDING_BYTES and not self._capacity.over_all:
            self._thin()

    def part(self) -> Bank:
        """One batch's contribution, to be given to `merge`."""
        if not self._capacity.over_all and (self._capacity.rows is None or self._pending_bytes > PART_BYTES):
            self._thin()
        return Bank.join(self._kept + self._pending)

    def merge(self, part: Bank) -> None:
        if self._capacity.rows is None and not self._capacity.over_all:
            self._kept.append(part)
        else:
            self.add(part)

    def bank(self) -> Bank:
        self._thin()
        # Each part's first picks go first: they cover it best, which lets a search stop early.
        ranks = np.concatenate([np.arange(len(part)) / max(1, len(part)) for part in self._kept])
        return Bank.join(self._kept)[np.argsort(ranks, kind="stable")]

    def _thin(self) -> None:
        if not self._pending:
            return
        if (count := self._capacity.rows) is None:
            patches = Bank.join(self._pending)
            count = max(1, int(self._capacity.ratio * len(patches)))
        else:
            patches, self._kept = Bank.join(self._kept + self._pending), []
        self._pending, self._pending_bytes = [], 0
        self._kept.append(patches[self._backend.coreset(patches.vectors, count)] if len(patches) else patches)
