"""Running a task on many items: here, or on the long-lived workers of a Ray cluster."""

import heapq
import logging
import os
from collections import Counter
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
    task: Callable[[T, Advance], R],
    items: Sequence[T],
    ray: str | None,
    advance: Advance,
    lost: Callable[[T, str], R],
) -> Generator[R, None, None]:
    """Results in order. `ray` is a cluster's address, "local" to start one, or None to use none.

    `lost` makes the result, from a reason, for an item that keeps killing its worker.
    """
    if ray is None or not items:
        yield from (task(item, advance) for item in items)
        return
    with _connected(ray) as library:
        for result, progress in _on_workers(library, task, items, lost):
            advance(progress)
            yield result


class _Worker:
    def __init__(self, task: Callable[[Any, Advance], Any], folder: str) -> None:
        self._task = task
        # Relative names must mean what they mean to the caller.
        if os.path.isdir(folder):  # noqa: PTH112
            os.chdir(folder)

    def ready(self) -> None:
        pass

    def run(self, item: Any) -> tuple[Any, float]:
        progress: list[float] = []
        return self._task(item, progress.append), sum(progress)


def _plan(ray: Any) -> tuple[int, dict[str, float]]:
    """How many workers the cluster has room for, and what each takes."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU", 0) >= 1]
    if not nodes:
        raise VpcError("The Ray cluster has no node with a CPU to spare.")
    if with_gpus := [node for node in nodes if node.get("GPU", 0) >= 1]:
        needs = {"num_gpus": 1, "num_cpus": min(node["CPU"] // node["GPU"] for node in with_gpus)}
        count = sum(node["GPU"] for node in with_gpus)
    else:
        needs = {"num_cpus": min(CORES_A_WORKER, *(node["CPU"] for node in nodes))}
        count = sum(node["CPU"] // needs["num_cpus"] for node in nodes)
    return int(count), needs


def _on_workers(
    ray: Any, task: Callable[[T, Advance], R], items: Sequence[T], lost: Callable[[T, str], R]
) -> Iterator[tuple[R, float]]:
    """Only a worker that has answered gets an item, so none waits on a node that is busy or gone."""
    count, needs = _plan(ray)
    kind, shared = ray.remote(**needs)(_Worker), ray.put(task)
    idle: list[Any] = []
    calls: dict[Any, tuple[Any, int | None]] = {}  # the worker, and its item's position unless it is starting
    waiting, results = list(range(len(items))), dict[int, tuple[R, float]]()
    deaths: Counter[int | None] = Counter()

    def hire() -> None:
        worker = kind.remote(shared, os.getcwd())  # noqa: PTH109
        calls[worker.ready.remote()] = worker, None

    for _ in range(min(count, len(items))):
        hire()
    try:
        for turn in range(len(items)):
            while turn not in results:
                # Results wait on disk for their turn, so the workers may run only so far ahead.
                while idle and waiting and waiting[0] < turn + 8 * count:
                    worker, next_up = idle.pop(), heapq.heappop(waiting)
                    calls[worker.run.remote(items[next_up])] = worker, next_up
                (call,), _ = ray.wait(list(calls))
                worker, position = calls.pop(call)
                try:
                    result = ray.get(call)
                except ray.exceptions.RayTaskError as error:
                    raise error.cause if isinstance(error.cause, VpcError | OSError) else error from None
                except ray.exceptions.RayError as error:
                    ray.kill(worker)
                    deaths[position] += 1
                    if position is None and deaths[None] > RETRIES * count:
                        raise VpcError("Ray's workers cannot start: is this package on every node?") from error
                    if position is not None and deaths[position] > RETRIES:
                        results[position] = lost(items[position], f"its worker died {deaths[position]} times"), 0
                    elif position is not None:
                        heapq.heappush(waiting, position)
                    hire()
                    continue
                idle.append(worker)
                if position is not None:
                    results[position] = result
            yield results.pop(turn)
    finally:
        for worker in [*idle, *(worker for worker, _ in calls.values())]:
            ray.kill(worker)


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address == "local":
        # Despite its name, this is Ray's switch for listening on loopback alone, on any system.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    import ray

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
