"""Running a task on many items: here, or on a Ray cluster."""

import logging
import os
import secrets
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ..errors import VpcError
from ..extras import require_extra
from ..progress import Advance

RETRIES = 3
CORES_A_WORKER = 4
LOST = f"its worker died {RETRIES + 1} times"

# In a worker: the task that it last ran, which holds a loaded encoder.
_unpacked: dict[str, Any] = {}


def check_cluster(address: str | None) -> None:
    if address is not None:
        require_extra("ray", "A cluster")


def run_all[T, R](
    task: Callable[[T, Advance], Iterable[R]],
    items: Sequence[T],
    address: str | None,
    advance: Advance,
    *,
    gpu: bool,
) -> Generator[Iterable[R] | None]:
    """Each item's results, in order, or None for an item that keeps killing its worker.

    `address` is a cluster's, "local" to start one, or None to use none. With `gpu`, the task can use one.
    """
    if address is None or not items:
        yield from (task(item, advance) for item in items)
        return
    with _connected(address) as ray:
        count, needs = _plan(ray, gpu=gpu)
        remote = ray.remote(max_retries=RETRIES, max_calls=0, **needs)(_run_one)
        # In a list, so that Ray leaves the unpacking to the worker.
        shared, token, folder = [ray.put(task)], secrets.token_hex(8), os.getcwd()  # noqa: PTH109
        waiting, calls = deque(items), deque[Any]()
        try:
            while waiting or calls:
                # Results wait on disk for their turn, so the workers may run only so far ahead.
                while waiting and len(calls) < 8 * count:
                    calls.append(remote.remote(shared, token, folder, waiting.popleft()))
                yield _results(ray, calls[0], advance)
                calls.popleft()
        finally:
            for call in calls:
                ray.cancel(call, force=True)


def _run_one(shared: list[Any], token: str, folder: str, item: Any) -> tuple[list[Any], float]:
    import ray

    # Relative names must mean what they mean to the caller.
    if os.path.isdir(folder):  # noqa: PTH112
        os.chdir(folder)
    if token not in _unpacked:
        _unpacked.clear()
        _unpacked[token] = ray.get(shared[0])
    progress: list[float] = []
    return list(_unpacked[token](item, progress.append)), sum(progress)


def _results(ray: Any, call: Any, advance: Advance) -> list[Any] | None:
    try:
        results, progress = ray.get(call)
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, VpcError | OSError):
            raise error.cause from None
        if "ModuleNotFoundError" in str(error):
            raise VpcError("Ray's workers cannot start: is this package on every node?") from error
        raise
    except ray.exceptions.RayError:
        return None
    advance(progress)
    return results


def _plan(ray: Any, *, gpu: bool) -> tuple[int, dict[str, float]]:
    """How many workers the cluster has room for, and what each takes."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU", 0) >= 1]
    if not nodes:
        raise VpcError("The Ray cluster has no node with a CPU to spare.")
    if gpu and (with_gpus := [node for node in nodes if node.get("GPU", 0) >= 1]):
        needs = {"num_gpus": 1, "num_cpus": min(node["CPU"] // node["GPU"] for node in with_gpus)}
        count = sum(node["GPU"] for node in with_gpus)
    else:
        needs = {"num_cpus": min(CORES_A_WORKER, *(node["CPU"] for node in nodes))}
        count = sum(node["CPU"] // needs["num_cpus"] for node in nodes)
    return int(count), needs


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
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise VpcError(f"Cannot reach a Ray cluster at {address}: {cause}") from error
    try:
        yield ray
    finally:
        ray.shutdown()
