"""Lists of options that several commands take. Each is a function from options to keywords of the Python call."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ..errors import UsageError
from .options import Boxes, Fps

Command = Callable[..., None]
Keywords = dict[str, Any]


def taking(*lists: Callable[..., Keywords]) -> Callable[[Command], Command]:
    """The command gets those options after its own, and their keywords as `**shared`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**given: Any) -> None:
            shared: Keywords = {}
            for options in lists:
                shared |= options(**{name: given.pop(name) for name in inspect.signature(options).parameters})
            command(**given, **shared)

        parameters = [each for part in (command, *lists) for each in inspect.signature(part).parameters.values()]
        named = [each for each in parameters if each.kind != each.VAR_KEYWORD]
        run.__signature__ = inspect.Signature(named)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in named}
        return run

    return decorate


def model_options(
    preset: Annotated[
        str | None, Option(metavar="NAME", help="realtime, paper, paper-avenue or paper-corridor.")
    ] = None,
    encoder: Annotated[
        str | None, Option(metavar="NAME", help="A timm or transformers model, or its path.")
    ] = None,
    precision: Annotated[str | None, Option(metavar="NAME", help="auto, int8, float32 or float16.")] = None,
    detector: Annotated[
        str | None, Option(metavar="NAME", help="Paper presets: a transformers detector, or a YOLO .onnx file.")
    ] = None,
    classes: Annotated[str | None, Option(metavar="A,B", help="Paper presets: the classes to detect.")] = None,
    overrides: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Override a setting of the preset. Repeatable."),
    ] = None,
) -> Keywords:
    settings = {}
    for override in overrides or []:
        name, equals, value = override.partition("=")
        if not equals:
            raise UsageError(f"--set takes NAME=VALUE, not {override!r}.")
        settings[name.strip().lower().replace("-", "_")] = value.strip()
    _require_settings(settings)
    named = {"preset": preset, "encoder": encoder, "precision": precision, "detector": detector, "classes": classes}
    return {name: value for name, value in named.items() if value is not None} | settings


def footage_options(
    ignore: Annotated[
        list[str] | None,
        Option(metavar="X,Y,W,H|PICTURE", help="Never look here: pixels, or a mask's white parts. Repeatable."),
    ] = None,
    fps: Fps = None,
    boxes: Boxes = None,
) -> Keywords:
    return {"ignore": ignore or (), "fps": fps, "boxes": boxes}


def clock_options(
    timezone: Annotated[
        str | None,
        Option(metavar="ZONE", help="Of times that name none, such as Europe/Berlin. Default: this machine's."),
    ] = None,
    clock: Annotated[
        str | None,
        Option(
            metavar="PATTERN|START",
            help="Recordings' times: a pattern such as '%d-%m-%Y_%H%M%S', a start, metadata or none.",
        ),
    ] = None,
    join: Annotated[
        bool, Option("--join", help="Take each folder's videos without a clock as consecutive.")
    ] = False,
) -> Keywords:
    return {"timezone": timezone, "clock": clock, "join": join}


def run_options(
    save_boxes: Annotated[
        Path | None, Option(metavar="DIR", help="Paper presets: save the detected boxes.")
    ] = None,
    ray: Annotated[
        str | None, Option(metavar="[ADDRESS]", help="Share the videos out on a Ray cluster, or on a local one.")
    ] = None,
) -> Keywords:
    return {"save_boxes": save_boxes, "ray": ray}


def _require_settings(settings: Keywords) -> None:
    """Other names could pass for arguments of the call."""
    from ..signals.presets import PRESETS

    known = {name for preset in PRESETS.values() for name in type(preset).model_fields} - {"extractor"}
    if unknown := settings.keys() - known:
        raise UsageError(f"There is no setting {min(unknown)!r}. Choose from: {', '.join(sorted(known))}.")
