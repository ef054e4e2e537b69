"""Single-threaded workers for all numeric work.

Whole clips side by side use the cores better than threads inside each matrix product, and the libraries'
own pools would spin against each other.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from .blas import single_threaded_blas

MOST_WORKERS = 16


def available_workers() -> int:
    cores = os.process_cpu_count() or 1
    # Ray, like many schedulers, gives a process its share of a machine in this variable.
    share = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(int(share) if share.isdigit() else MOST_WORKERS, cores))


class Pool:
    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._executors: dict[int, ThreadPoolExecutor] = {}  # by process: threads do not survive a fork

    def submit[T, R](self, work: Callable[[T], R], item: T) -> Future[R]:
        if (process := os.getpid()) not in self._executors:
            self._executors.setdefault(process, ThreadPoolExecutor(self.workers, thread_name_prefix="vpc-worker"))
        return self._executors[process].submit(single_threaded_blas()(work), item)

    def spread[T, R](self, work: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """`map` over the workers. A worker may call it too: the caller does what no other has started."""
        with single_threaded_blas():
            if len(items) < 2:
                return [work(item) for item in items]
            futures = [self.submit(work, item) for item in items]
            try:
                own = {place: work(items[place]) for place, future in enumerate(futures) if future.cancel()}
                return [own[place] if place in own else future.result() for place, future in enumerate(futures)]
            finally:
                for future in futures:
                    future.cancel()
