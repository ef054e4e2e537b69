"""Memories and distances for one variant of the method, from cached features."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ...backends.backend import Backend
from ...memory.bank import Bank, Capacity
from ...memory.builder import BankBuilder
from ...memory.index import Index
from ...signals.presets import Paper
from .features import POOLINGS, Features

MEMORIES = ("spatial", "temporal", "highlevel")

# Read from disk each time: a full benchmark's features do not fit in memory.
Videos = Callable[[], Iterable[Features]]


@dataclass(frozen=True)
class Variant:
    ratio: float
    over_all: bool
    pooling: str = "split"
    memorized: str = "mean"
    queried: str = "max"


@dataclass(frozen=True)
class Searched:
    distances: list[np.ndarray]  # for each test video, one for each frame
    size_bytes: int
    seconds: float


class Memories:
    def __init__(self, train: Videos, test: Videos, settings: Paper, backend: Backend) -> None:
        self._backend = backend
        self.usual = Variant(settings.coreset_ratio, settings.coreset_scope == "all")
        self._train = train
        self._test = test
        self._settings = settings
        self._searched = cache(self._search)

    def searched(self, memory: str, variant: Variant) -> Searched:
        """Variants that differ only in what this memory does not use share its result."""
        if memory != "temporal":
            variant = replace(variant, memorized="mean", queried="max")
        return self._searched(memory, replace(variant, pooling="split") if memory == "highlevel" else variant)

    def index(self, memory: str, variant: Variant) -> Index:
        capacity = Capacity(ratio=variant.ratio, over_all=variant.over_all)
        merged = BankBuilder(capacity, self._backend)
        for features in self._train():
            rows = self.patches(features, memory, variant, memorize=True)[0]
            rows = rows.reshape(-1, rows.shape[2])
            video = BankBuilder(capacity, self._backend)
            video.add(Bank.of(rows, np.zeros((len(rows), 0)), 0, 0))
            merged.merge(video.part())
        return Index(merged.bank(), self._backend)

    def patches(
        self, features: Features, memory: str, variant: Variant, *, memorize: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Tables of patches, and the clip of each."""
        if memory == "highlevel":
            return features.highlevel, np.arange(len(features.highlevel))
        settings = self._settings
        kept = features.confidence >= (settings.memorize_confidence if memorize else settings.infer_confidence)
        name = memory if memory == "spatial" else f"temporal_{variant.memorized if memorize else variant.queried}"
        first = POOLINGS.index(variant.pooling) * settings.channels
        return getattr(features, name)[kept, :, first : first + settings.channels], features.clip_of_object[kept]

    def _search(self, memory: str, variant: Variant) -> Searched:
        index = self.index(memory, variant)
        distances, seconds = [], 0.0
        for features in self._test():
            tables, clips = self.patches(features, memory, variant, memorize=False)
            started = time.perf_counter()
            by_clip = [
                index.farthest(tables[clips == clip].reshape(-1, tables.shape[2]))
                for clip in range(len(features.highlevel))
            ]
            seconds += time.perf_counter() - started
            distances.append(np.array(by_clip)[features.clip_of_frame])
        return Searched(distances, index.bank.vectors.nbytes, seconds)
