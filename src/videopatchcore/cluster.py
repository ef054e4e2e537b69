"""Running a task on many items: here, or on the long-lived workers of a Ray cluster."""

import logging
import os
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from .errors import VpcError
from .progress import Advance

T = TypeVar("T")
R = TypeVar("R")

RETRIES = 3
CORES_A_WORKER = 4


def run_all(
    task: Callable[[T, Advance], R], items: Sequence[T], ray: str | None, advance: Advance
) -> Generator[R, None, None]:
    """Results in order. `ray` is a cluster's address, "local" to start one, or None to use none."""
    if ray is None or not items:
        yield from (task(item, advance) for item in items)
        return
    with _connected(ray) as library:
        try:
            for result, progress in _on_workers(library, task, items):
                advance(progress)
                yield result
        except library.exceptions.RayTaskError as error:
            raise error.cause if isinstance(error.cause, VpcError | OSError) else error from None
        except library.exceptions.RayError as error:
            raise VpcError(
                f"A Ray worker was lost more than {RETRIES} times on one video ({type(error).__name__}). "
                "Run the command again to resume."
            ) from error


class _Worker:
    def __init__(self, task: Callable[[Any, Advance], Any], folder: str) -> None:
        self._task = task
        # Relative names must mean what they mean to the caller.
        if os.path.isdir(folder):  # noqa: PTH112
            os.chdir(folder)

    def run(self, item: Any) -> tuple[Any, float]:
        progress: list[float] = []
        return self._task(item, progress.append), sum(progress)


def _on_workers(ray: Any, task: Callable[[T, Advance], R], items: Sequence[T]) -> Iterator[tuple[R, float]]:
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU", 0) >= 1]
    if not nodes:
        raise VpcError("The Ray cluster has no node with a CPU to spare.")
    if with_gpus := [node for node in nodes if node.get("GPU", 0) >= 1]:
        needs = {"num_gpus": 1, "num_cpus": min(node["CPU"] // node["GPU"] for node in with_gpus)}
        count = sum(node["GPU"] for node in with_gpus)
    else:
        needs = {"num_cpus": min(CORES_A_WORKER, *(node["CPU"] for node in nodes))}
        count = sum(node["CPU"] // needs["num_cpus"] for node in nodes)
    kind = ray.remote(max_restarts=-1, max_task_retries=RETRIES, **needs)(_Worker)
    shared = ray.put(task)
    workers = [kind.remote(shared, os.getcwd()) for _ in range(min(int(count), len(items)))]  # noqa: PTH109

    idle, busy, waiting = list(workers), {}, deque(items)
    calls: deque[Any] = deque()
    try:
        while waiting or calls:
            # Results wait for their turn, so the workers may run only so far ahead.
            while waiting and idle and len(calls) < 8 * len(workers):
                worker = idle.pop()
                calls.append(worker.run.remote(waiting.popleft()))
                busy[calls[-1]] = worker
            if calls[0] in busy:
                (done,), _ = ray.wait(list(busy))
                idle.append(busy.pop(done))
            else:
                yield ray.get(calls.popleft())
    finally:
        for worker in workers:
            ray.kill(worker)


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address == "local":
        # Despite its name, this is Ray's switch for listening on loopback alone, on any system.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    try:
        import ray
    except ImportError:
        raise VpcError("A cluster needs Ray: install this package with its [ray] extra.") from None
    if ray.is_initialized():
        yield ray
        return
    local = {"include_dashboard": False, "_node_ip_address": "127.0.0.1"} if address == "local" else {}
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **local)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise VpcError(f"Cannot reach a Ray cluster at {address}.") from error
    try:
        yield ray
    finally:
        ray.shutdown()
