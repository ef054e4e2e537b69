"""Several cameras in one process: their threads, their models, and where their messages go."""

import queue
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from ..backends.blas import single_threaded_blas
from ..errors import UsageError, VpcError
from ..model.layout import digest_of
from ..results.database import Database
from ..storage import cache_folder
from ..web.access import Access
from .board import Board
from .camera import Assignment, Camera
from .config import Options
from .delivery.alerts import Alerts
from .delivery.courier import Courier
from .delivery.destination import Destination
from .delivery.mqtt import Mqtt
from .delivery.notify import Notify
from .delivery.webhook import Webhook
from .messages import Message, message
from .recordings import Recordings

TICK_S = 0.05
AT_ONCE = 16  # timelines of recordings


class Watch:
    """Iterate once for the messages. After `stop`, open events are closed and the iteration ends."""

    def __init__(self, assignments: Sequence[Assignment], options: Options, origin: Path | None) -> None:
        """`origin` is the model's or the cameras' file, beside which events go if they need a folder."""
        users = Counter(each.model for each in assignments)
        if any(each.options.learn_for and (users[each.model] > 1 or not each.model.path) for each in assignments):
            raise UsageError("A camera that learns needs a model file of its own.")
        self._options = options
        self._stop = threading.Event()
        self._inbox: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self._scorers = {model: model.scorer for model in users}  # as they were last announced
        with ExitStack() as stack:
            access = Access.of(options.web, options.web_url) if options.web else None
            folder = _events_folder(assignments, options, origin)
            self._recordings = (
                stack.enter_context(closing(Recordings(folder, options.recordings_gb * 1e9))) if folder else None
            )
            self._cameras = [
                Camera(each, self._emit, self._recordings, has_own_model=users[each.model] == 1)
                for each in assignments
            ]
            self._server = None
            if access and self._recordings:
                from ..web.server import Server

                self._server = stack.enter_context(closing(Server(access)))
            self._couriers = self._new_couriers(stack)
            self._alerts = Alerts(self._couriers, options.cooldown_s)
            self._stack = stack.pop_all()

    @property
    def failed(self) -> bool:
        """Whether a file could not be read to its end. A stream is tried for ever, and never fails."""
        return any(camera.failed for camera in self._cameras)

    @property
    def page_url(self) -> str | None:
        return self._server.url if self._server else None

    @property
    def has_outlets(self) -> bool:
        """Whether events go anywhere but to whoever iterates."""
        return bool(self._couriers or self._recordings)

    def stop(self) -> None:
        self._stop.set()

    def __iter__(self) -> Iterator[Message]:
        # Also when the caller walks away: the ends of open events are still delivered.
        with self._stack as stack:
            # Before the first frame is scored: the file may have changed since the model was loaded.
            yield from self._reload()
            threads = self._start(stack)
            next_status = time.monotonic() + self._options.status_s
            while any(thread.is_alive() for thread in threads):
                with suppress(queue.Empty):
                    yield self._inbox.get(timeout=TICK_S)
                yield from self._reload()
                if time.monotonic() >= next_status:
                    next_status = time.monotonic() + self._options.status_s
                    yield self._status()
        while not self._inbox.empty():
            yield self._inbox.get()
        yield self._status()

    def _new_couriers(self, stack: ExitStack) -> list[Courier]:
        options, live = self._options, [camera.name for camera in self._cameras if camera.live]
        destinations: list[Destination] = [Notify(url, self.page_url or options.web_url) for url in options.notify]
        destinations += [Webhook(options.webhook)] if options.webhook else []
        destinations += [Mqtt(options.mqtt, live, self._inbox.put)] if options.mqtt else []
        if not destinations:
            return []
        if self._recordings:
            database = self._recordings.store.database
        else:
            database = stack.enter_context(closing(Database(cache_folder())))
        names, couriers = {camera.name for camera in self._cameras}, []
        for place, destination in enumerate(destinations):
            twins = sum(other.name == destination.name for other in destinations[:place])
            couriers.append(Courier(destination, f"{destination.name} {twins}", database, names, self._inbox.put))
        return couriers

    def _start(self, stack: ExitStack) -> list[threading.Thread]:
        """The stack stops it all again, the cameras first."""
        for courier in self._couriers:
            stack.enter_context(courier)
        if self._recordings:
            self._recordings.store.interrupt_open([camera.name for camera in self._cameras])
        if self._server and self._recordings:
            backend = self._cameras[0].model.backend
            self._server.start(self._recordings.store, backend, Board(self._cameras, self._alerts))
            self._inbox.put(message("page", url=self._server.url))
        for camera in self._cameras:
            if camera.learner:
                stack.enter_context(camera.learner)

        # A folder can hold thousands of recordings, so those take turns.
        recordings = iter([camera for camera in self._cameras if not camera.live])
        shares: list[Iterable[Camera]] = [[camera] for camera in self._cameras if camera.live]
        threads = [
            threading.Thread(target=self._run, args=[share], name="vpc-camera", daemon=True)
            for share in (*shares, *[recordings] * AT_ONCE)
        ]
        for thread in threads:
            thread.start()
            stack.callback(thread.join)
        stack.callback(self.stop)
        return threads

    def _run(self, cameras: Iterable[Camera]) -> None:
        for camera in cameras:
            with single_threaded_blas():
                camera.run(self._stop)
            if camera.learner and not camera.live:
                camera.learner.finish(self._stop)

    def _emit(self, item: Message) -> None:
        """Delivery does not wait for whoever iterates."""
        self._alerts.add(item)
        self._inbox.put(item)

    def _status(self) -> Message:
        return message("status", cameras={camera.name: camera.status() for camera in self._cameras})

    def _reload(self) -> Iterator[Message]:
        for model, announced in self._scorers.items():
            try:
                model.reload()
            except VpcError as error:
                yield message("error", reason=f"{error} The model that was loaded stays in use.")
            if (scorer := model.scorer) and scorer is not announced:
                self._scorers[model], digest = scorer, digest_of(scorer.state)
                for camera in self._cameras:
                    if camera.model is model:
                        yield message("model_reloaded", camera=camera.name, digest=digest)


def _events_folder(assignments: Sequence[Assignment], options: Options, origin: Path | None) -> Path | None:
    if options.recordings or not (options.web or options.notify or any(a.options.learn_for for a in assignments)):
        return options.recordings
    if origin is None:
        raise UsageError(
            "The page and notify need a folder for events: give `recordings`, or save the model first."
        )
    return origin.with_name(f"{origin.stem}-events")
