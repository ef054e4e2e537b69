"""The command that watches cameras."""

import json
import signal
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from ..errors import UsageError
from . import options


def watch(
    model: Annotated[
        Path, Argument(metavar="MODEL.vpc|CAMERAS.toml", help="A model, or a file that names cameras.")
    ],
    sources: Annotated[
        list[str] | None, Argument(metavar="SOURCE...", help="Stream URLs, camera numbers or videos.")
    ] = None,
    sensitivity: Annotated[float | None, Option(metavar="X", help="As for `vpc score`. Default: 1.")] = None,
    webhook: Annotated[str | None, Option(metavar="URL", help="POST events here.")] = None,
    mqtt: Annotated[str | None, Option(metavar="URL", help="Publish events to this broker.")] = None,
    recordings: Annotated[Path | None, Option(metavar="DIR", help="Keep a snapshot and a clip of events.")] = None,
    recordings_gb: Annotated[float | None, Option(metavar="GB", help="That folder's cap. Default: 2.")] = None,
    cooldown: Annotated[float | None, Option(metavar="SECONDS", help="Between deliveries. Default: 30.")] = None,
    status: Annotated[float | None, Option(metavar="SECONDS", help="Between status lines. Default: 60.")] = None,
    fps: options.Fps = None,
    timezone: options.Timezone = None,
    clock: options.Clock = None,
    join: options.Join = False,
) -> None:
    """Watch live cameras, and print a JSON line for each thing that happens."""
    from ..api.model import load
    from ..backends.backend import default_backend
    from ..live.config import read_config
    from ..live.watch import Watch

    given = {
        "sensitivity": sensitivity,
        "webhook": webhook,
        "mqtt": mqtt,
        "recordings": recordings,
        "recordings_gb": recordings_gb,
        "cooldown_s": cooldown,
        "status_s": status,
        "fps": fps,
        "timezone": timezone,
        "clock": clock,
        "join": join or None,
    }
    given = {name: value for name, value in given.items() if value is not None}
    if (model.suffix.lower() == ".toml") == bool(sources):
        raise UsageError("Give either a model and its sources, or a .toml file alone.")
    if sources:
        running = load(model).watch(sources, **given)
    else:
        running = Watch.of_config(read_config(model, given), default_backend())
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: running.stop())
    for item in running:
        print(json.dumps(item), flush=True)
    if running.failed:
        raise Exit(1)
