"""Where the numeric work of one process runs."""

import os
import threading
from collections.abc import Callable
from functools import cache
from weakref import WeakKeyDictionary

import numpy as np

from .coreset import greedy_coreset
from .device import torch_device
from .encoder import Encoder
from .pool import Pool, available_workers
from .runtime import OnnxRuntime, Runtime
from .search import HostRows, Rows

# Numbers in a table. A smaller one is searched before a GPU has been told about it.
WORTH_A_GPU = 1 << 20


class Backend:
    """The workers, the networks' runtimes, search and the coreset. Models and cameras share one."""

    def __init__(self, workers: int, find_device: Callable[[], str | None]) -> None:
        """`find_device` names PyTorch's device, or gives None for ONNX Runtime and NumPy. It can take seconds."""
        self.pool = Pool(workers)
        self._find_device = find_device
        self._runtimes: WeakKeyDictionary[Encoder, Runtime] = WeakKeyDictionary()
        self._loading = threading.Lock()

    def __reduce__(self) -> tuple[Callable[[], Backend], tuple[()]]:
        # A cluster's worker uses its own machine's.
        return default_backend, ()

    @property
    def device(self) -> str | None:
        return self._find_device()

    def runtime(self, encoder: Encoder) -> Runtime:
        """Equal encoders share one."""
        with self._loading:
            if (runtime := self._runtimes.get(encoder)) is None:
                runtime = self._runtimes[encoder] = self._load(encoder)
            return runtime

    def rows(self, vectors: np.ndarray, *, on_host: bool = False) -> Rows:
        if on_host or vectors.size < WORTH_A_GPU or not (device := self.device):
            return HostRows(vectors, self.pool)
        from .cuda_search import DeviceRows

        return DeviceRows(vectors, device)

    def coreset(self, points: np.ndarray, count: int) -> np.ndarray:
        if points.size < WORTH_A_GPU or not (device := self.device):
            return greedy_coreset(points, count, self.pool)
        from .cuda_search import device_coreset

        return device_coreset(points, count, device)

    def _load(self, encoder: Encoder) -> Runtime:
        if encoder.int8_graph is not None:
            return OnnxRuntime(encoder.int8_graph)
        if not (device := self.device):
            return OnnxRuntime(encoder.float_graph())
        from .cuda_encoder import TorchRuntime

        return TorchRuntime(encoder.trunk(), device, encoder.record.precision)


def default_backend() -> Backend:
    return _backend_of(os.getpid())


@cache
def _backend_of(process: int) -> Backend:
    """A forked child cannot use its parent's GPU, so it looks for itself."""
    return Backend(available_workers(), cache(torch_device))
