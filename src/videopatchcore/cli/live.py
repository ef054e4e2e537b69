"""The commands that run until they are stopped."""

import json
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from ..errors import UsageError
from . import options
from .printer import Printer
from .shared import clock_options, taking

REVIEW_PORT = "8765"

Web = Annotated[
    str | None,
    Option(metavar="[HOST:]PORT", help="Serve the page here. Beyond this machine, it needs VPC_WEB_TOKEN."),
]
WebUrl = Annotated[str | None, Option(metavar="URL", help="The page's address behind a proxy, or under a name.")]


@taking(clock_options)
def watch(
    model: Annotated[
        Path, Argument(metavar="MODEL.vpc|CAMERAS.toml", help="A model, or a file that names cameras.")
    ],
    sources: Annotated[
        list[str] | None, Argument(metavar="SOURCE...", help="Stream URLs, camera numbers or videos.")
    ] = None,
    learn_for: Annotated[
        str | None, Option(metavar="H:MM:SS", help="Learn from the camera until the model has seen this much.")
    ] = None,
    web: Web = None,
    web_url: WebUrl = None,
    notify: Annotated[
        list[str] | None, Option(metavar="URL", help="Send alerts to this Apprise URL. Repeatable.")
    ] = None,
    webhook: Annotated[str | None, Option(metavar="URL", help="POST events here.")] = None,
    mqtt: Annotated[str | None, Option(metavar="URL", help="Publish events to this broker.")] = None,
    sensitivity: Annotated[float | None, Option(metavar="X", help="As for `vpc score`. Default: 1.")] = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="X,Y,W,H", help="No alert for what stays in here. Repeatable.")
    ] = None,
    schedule: Annotated[
        list[str] | None, Option(metavar="WHEN", help="Alerts only then, as 'Mon-Fri 18:00-07:00'. Repeatable.")
    ] = None,
    least_duration: Annotated[float | None, Option(metavar="SECONDS", help="No alert for a shorter event.")] = None,
    recordings: Annotated[Path | None, Option(metavar="DIR", help="Keep events here, with their clips.")] = None,
    recordings_gb: Annotated[float | None, Option(metavar="GB", help="That folder's cap. Default: 2.")] = None,
    cooldown: Annotated[float | None, Option(metavar="SECONDS", help="Between deliveries. Default: 30.")] = None,
    status: Annotated[float | None, Option(metavar="SECONDS", help="Between status lines. Default: 60.")] = None,
    fps: options.Fps = None,
    **shared: Any,
) -> None:
    """Watch live cameras, and print a JSON line for each thing that happens."""
    from ..backends.backend import default_backend
    from ..live.assignments import of_config, of_model
    from ..live.config import Options, read_config, validated
    from ..live.model_file import WatchedModel
    from ..live.watch import Watch

    given = {
        "learn_for": learn_for,
        "web": web,
        "web_url": web_url,
        "notify": notify or None,
        "webhook": webhook,
        "mqtt": mqtt,
        "sensitivity": sensitivity,
        "ignore": ignore or None,
        "schedule": schedule or None,
        "least_duration_s": least_duration,
        "recordings": recordings,
        "recordings_gb": recordings_gb,
        "cooldown_s": cooldown,
        "status_s": status,
        "fps": fps,
        **{name: value or None for name, value in shared.items()},
    }
    given = {name: value for name, value in given.items() if value is not None}
    if (model.suffix.lower() == ".toml") == bool(sources):
        raise UsageError("Give either a model and its sources, or a .toml file alone.")
    if sources:
        settings = validated(Options, given, "watch")
        watched = WatchedModel.of_file(model, default_backend(), may_be_missing=bool(settings.learn_for))
        running = Watch(of_model(watched, sources, settings), settings, model)
    else:
        config = read_config(model, given)
        running = Watch(of_config(config, default_backend()), config, model)

    stopped = _stopped_by_signal(running.stop)
    printer = Printer(on_closed=lambda: None if running.has_outlets else running.stop())
    for item in running:
        printer.print(json.dumps(item))
    printer.finish(stopped)
    if running.failed:
        raise Exit(1)


def review(
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder that score or watch wrote.")],
    web: Web = None,
    web_url: WebUrl = None,
) -> None:
    """Serve a page on which to review events, and to teach the model. By default it is on port 8765."""
    from ..backends.backend import default_backend
    from ..results.store import EventStore
    from ..web.access import Access
    from ..web.server import Server

    access = Access.of(web or REVIEW_PORT, web_url)
    with closing(EventStore.existing(folder)) as store, closing(Server(access)) as server:
        stopped = _stopped_by_signal(lambda: None)
        server.start(store, default_backend())
        print(f"Open {server.url}", flush=True)
        print("Ctrl-C stops it.", file=sys.stderr)
        while not stopped.is_set():
            time.sleep(0.2)


def _stopped_by_signal(stop: Callable[[], None]) -> threading.Event:
    stopped = threading.Event()

    def handle(*_: object) -> None:
        stopped.set()
        stop()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handle)
    return stopped
