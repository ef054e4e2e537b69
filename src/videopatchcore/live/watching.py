"""Several cameras in one process: their threads, their models, and where their messages go."""

import queue
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ..errors import InputError, UsageError, VpcError
from ..model.api import Model, load, threshold_for
from ..video.inputs import Footage
from ..video.source import Video
from ..video.stream import Stream, find_sources
from . import delivery
from .camera import Camera
from .config import Config, Options
from .cooldown import CoolDown
from .messages import Message, message, slug
from .recordings import Folder

TICK_S = 0.05
AT_ONCE = 16  # recordings


class Watch:
    """Iterate for the messages. After `stop`, open events are closed and the iteration ends."""

    def __init__(self, groups: Sequence[tuple[Model, Sequence[Camera]]], options: Options) -> None:
        self._files = [_ModelFile(model.path, cameras) for model, cameras in groups if model.path]
        self._cameras = [camera for _, cameras in groups for camera in cameras]
        self._options = options
        self._stop = threading.Event()
        self._folder = Folder(options.recordings, options.recordings_gb * 1e9) if options.recordings else None
        ways = ((delivery.webhook, options.webhook), (delivery.mqtt, options.mqtt))
        self._destinations = [way(url) for way, url in ways if url]

    @classmethod
    def of_model(cls, model: Model, sources: Footage, options: Options) -> "Watch":
        seen: Counter[str] = Counter()
        cameras = []
        for source in _sources(sources, model, options):
            seen[slug(source.name)] += 1
            name = source.name + (f" #{count}" if (count := seen[slug(source.name)]) > 1 else "")
            cameras.append(Camera(name, source, model.state, threshold_for(options.sensitivity)))
        return cls([(model, cameras)], options)

    @classmethod
    def of_config(cls, config: Config) -> "Watch":
        if len({slug(name) for name in config.cameras}) < len(config.cameras):
            raise UsageError("Cameras' names must differ in more than their spaces and punctuation.")
        groups: dict[Path, tuple[Model, list[Camera]]] = {}
        for name, entry in config.cameras.items():
            if entry.model not in groups:
                groups[entry.model] = load(entry.model), []
            model, cameras = groups[entry.model]
            source, *others = _sources(entry.source, model, config)
            if others:
                raise UsageError(f"The source of the camera {name!r} holds several videos.")
            sensitivity = config.sensitivity if entry.sensitivity is None else entry.sensitivity
            cameras.append(Camera(name, source, model.state, threshold_for(sensitivity)))
        return cls(list(groups.values()), config)

    @property
    def failed(self) -> bool:
        """Whether a file could not be read to its end. A stream is tried for ever, and never fails."""
        return any(camera.failed for camera in self._cameras)

    def stop(self) -> None:
        self._stop.set()

    def __iter__(self) -> Iterator[Message]:
        inbox: queue.SimpleQueue[Message] = queue.SimpleQueue()
        couriers = [delivery.Courier(name, send, inbox.put) for name, send in self._destinations]
        cooldown = CoolDown(self._options.cooldown_s)
        recordings = iter([camera for camera in self._cameras if not camera.live])

        def run(cameras: Iterable[Camera]) -> None:
            for camera in cameras:
                camera.run(inbox.put, self._stop, self._folder)

        # A folder can hold thousands of recordings, so those take turns.
        shares: list[Iterable[Camera]] = [
            *([camera] for camera in self._cameras if camera.live),
            *[recordings] * AT_ONCE,
        ]
        threads = [threading.Thread(target=run, args=[share], name="vpc-camera", daemon=True) for share in shares]

        def deliver(item: Message | None) -> None:
            for due in cooldown.admit(item, time.monotonic()):
                for courier in couriers:
                    courier.post(due)

        for thread in threads:
            thread.start()
        next_status = time.monotonic() + self._options.status_s
        last = []
        try:
            while any(thread.is_alive() for thread in threads):
                try:
                    item = inbox.get(timeout=TICK_S)
                except queue.Empty:
                    item = None
                deliver(item)
                if item:
                    yield item
                for file in self._files:
                    yield from file.reload()
                if time.monotonic() >= next_status:
                    next_status = time.monotonic() + self._options.status_s
                    yield self._status()
        finally:
            # Also when the caller walks away: the ends of open events are still delivered.
            self._stop.set()
            for thread in threads:
                thread.join()
            while not inbox.empty():
                last.append(inbox.get())
                deliver(last[-1])
            for courier in couriers:
                courier.close()
        yield from last
        while not inbox.empty():
            yield inbox.get()
        yield self._status()

    def _status(self) -> Message:
        return message("status", time.time(), cameras={camera.name: camera.status() for camera in self._cameras})


class _ModelFile:
    def __init__(self, path: Path, cameras: Sequence[Camera]) -> None:
        self._path = path
        self._cameras = cameras
        self._seen = self._stamp()

    def reload(self) -> Iterator[Message]:
        if (stamp := self._stamp()) == self._seen:
            return
        self._seen = stamp
        try:
            model = load(self._path)
        except VpcError as error:
            yield message("error", time.time(), reason=f"{error} The model that was loaded stays in use.")
            return
        for camera in self._cameras:
            camera.state = model.state
            yield message("model_reloaded", time.time(), camera=camera.name, digest=model.digest)

    def _stamp(self) -> tuple[int, int, int] | None:
        try:
            status = self._path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns


def _sources(footage: Footage, model: Model, options: Options) -> list[Stream | Video]:
    streams, videos, failed = find_sources(footage, options.fps, model.fps)
    if failed:
        raise InputError(" ".join(failed.values()))
    return [*streams, *videos]
