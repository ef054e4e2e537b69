"""One pool of single-threaded workers for all numeric work.

Whole clips side by side use the cores better than threads inside each matrix product, and the libraries'
own pools would spin against each other.
"""

import os
import queue
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
# Ray, like many schedulers, gives a process its share of a machine in this variable.
_SHARE = os.environ.get("OMP_NUM_THREADS", "")
WORKERS = max(1, min(int(_SHARE) if _SHARE.isdigit() else 16, CORES))

_WORKER = "vpc-worker"
_pool = ThreadPoolExecutor(WORKERS, thread_name_prefix=_WORKER)
_blas_lock = threading.Lock()
_blas_limits: list[Any] = []


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """The limit is process-wide, so the first user sets it and the last one lifts it."""
    with _blas_lock:
        _blas_limits.append(None if _blas_limits else _controller().limit(limits=1, user_api="blas"))
        if _blas_limits[-1]:
            _release_control()
    try:
        yield
    finally:
        with _blas_lock:
            if limit := _blas_limits.pop():
                limit.restore_original_limits()
                _release_control()


def _release_control() -> None:
    """threadpoolctl 3.8 heeds only the thread that last changed a limit, until that leaves one of its blocks."""
    with _controller().limit():
        pass


def spread(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`map` over the workers. A worker does it alone, since waiting for the others could deadlock."""
    alone = len(items) == 1 or threading.current_thread().name.startswith(_WORKER)
    with single_threaded_blas():
        return list(map(work, items) if alone else _pool.map(work, items))


def pipelined(work: Callable[[T], R], items: Iterable[T]) -> Generator[R, None, None]:
    """A lazy, ordered `map`: a thread draws the items, the workers run, and errors reach the caller."""
    results: queue.Queue[Future[R] | BaseException | None] = queue.Queue(WORKERS + 1)
    stopped = threading.Event()

    def feed() -> None:
        try:
            for item in items:
                if stopped.is_set():
                    break
                results.put(_pool.submit(work, item))
            results.put(None)
        except BaseException as error:
            results.put(error)

    feeder = threading.Thread(target=feed, name="vpc-reader", daemon=True)
    with single_threaded_blas():
        feeder.start()
        try:
            while (result := results.get()) is not None:
                if isinstance(result, BaseException):
                    raise result
                yield result.result()
        finally:
            # Room for the feeder's last two puts, so that it ends without being waited for.
            stopped.set()
            while not results.empty():
                if isinstance(unwanted := results.get(), Future):
                    unwanted.cancel()
