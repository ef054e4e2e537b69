"""Several cameras in one process: their threads, their models, and where their messages go."""

import itertools
import queue
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..backends.backend import Backend
from ..backends.blas import single_threaded_blas
from ..engine.detector import threshold_for
from ..errors import InputError, UsageError, VpcError
from ..model.layout import digest_of
from ..video.clock import Clock
from ..video.inputs import Footage
from ..video.joins import find_timelines
from ..video.segment import Segment
from ..video.stream import Stream, find_sources
from ..video.timeline import Entry, Timeline
from . import delivery
from .camera import Camera
from .config import Config, Options
from .cooldown import CoolDown
from .messages import Message, message, slug
from .model_file import WatchedModel
from .recordings import Folder

TICK_S = 0.05
AT_ONCE = 16  # timelines of recordings


@dataclass(frozen=True)
class Assignment:
    name: str
    source: Stream | Timeline
    model: WatchedModel
    sensitivity: float


class Watch:
    """Iterate for the messages. After `stop`, open events are closed and the iteration ends."""

    def __init__(self, assignments: Sequence[Assignment], options: Options) -> None:
        folder = Folder(options.recordings, options.recordings_gb * 1e9) if options.recordings else None
        self._inbox: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self._cameras = [
            Camera(a.name, a.source, a.model, threshold_for(a.sensitivity), self._inbox.put, folder)
            for a in assignments
        ]
        self._models = list(dict.fromkeys(camera.model for camera in self._cameras))
        self._options = options
        self._stop = threading.Event()
        ways = ((delivery.webhook, options.webhook), (delivery.mqtt, options.mqtt))
        self._destinations = [way(url) for way, url in ways if url]

    @classmethod
    def of_model(cls, model: WatchedModel, footage: Footage, options: Options) -> "Watch":
        seen: Counter[str] = Counter()
        assignments = []
        for source in itertools.chain(*_sources(footage, model, options)):
            name = source.name if isinstance(source, Stream) else source.entries[0].video.name
            seen[slug(name)] += 1
            name += f" #{count}" if (count := seen[slug(name)]) > 1 else ""
            assignments.append(Assignment(name, source, model, options.sensitivity))
        return cls(assignments, options)

    @classmethod
    def of_config(cls, config: Config, backend: Backend) -> "Watch":
        if len({slug(name) for name in config.cameras}) < len(config.cameras):
            raise UsageError("Cameras' names must differ in more than their spaces and punctuation.")
        models: dict[Path, WatchedModel] = {}
        assignments = []
        for name, entry in config.cameras.items():
            if entry.model not in models:
                models[entry.model] = WatchedModel.of_file(entry.model, backend)
            sources, unreadable = _sources(entry.source, models[entry.model], config)
            if len(sources) > 1:
                raise UsageError(
                    f"The source of the camera {name!r} holds several videos that are not one timeline."
                )
            sensitivity = config.sensitivity if entry.sensitivity is None else entry.sensitivity
            named = [(name, source) for source in sources]
            named += [(f"{name}: {part.entries[0].video.name}" if sources else name, part) for part in unreadable]
            assignments += [Assignment(*pair, models[entry.model], sensitivity) for pair in named]
        return cls(assignments, config)

    @property
    def failed(self) -> bool:
        """Whether a file could not be read to its end. A stream is tried for ever, and never fails."""
        return any(camera.failed for camera in self._cameras)

    def stop(self) -> None:
        self._stop.set()

    def __iter__(self) -> Iterator[Message]:
        # Before the first frame is scored: the file may have changed since the model was loaded.
        yield from self._reload()
        inbox = self._inbox
        couriers = [delivery.Courier(name, send, inbox.put) for name, send in self._destinations]
        cooldown = CoolDown(self._options.cooldown_s)
        recordings = iter([camera for camera in self._cameras if not camera.live])

        def run(cameras: Iterable[Camera]) -> None:
            for camera in cameras:
                with single_threaded_blas():
                    camera.run(self._stop)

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
                yield from self._reload()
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
        return message("status", cameras={camera.name: camera.status() for camera in self._cameras})

    def _reload(self) -> Iterator[Message]:
        for model in self._models:
            try:
                if not model.reload():
                    continue
            except VpcError as error:
                yield message("error", reason=f"{error} The model that was loaded stays in use.")
                continue
            digest = digest_of(model.scorer.state)
            for camera in self._cameras:
                if camera.model is model:
                    yield message("model_reloaded", camera=camera.name, digest=digest)


def _sources(
    footage: Footage, model: WatchedModel, options: Options
) -> tuple[list[Stream | Timeline], list[Timeline]]:
    """Then the files that cannot be opened. Each fails when its turn comes, and the others are still watched."""
    clock = Clock.of(options.timezone, options.clock, options.join)
    streams, videos, failed = find_sources(footage, options.fps, model.scorer.state.fps, clock.zone)
    if failed:
        raise InputError(" ".join(failed.values()))
    timelines, refused = find_timelines(videos, clock)
    return [*streams, *timelines], [
        Timeline([Entry(v, Segment(v.name), 0, 1)]) for v in videos if v.name in refused
    ]
