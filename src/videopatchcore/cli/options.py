"""Options that several commands share."""

import glob
import re
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..errors import UsageError

ModelFile = Annotated[Path, Argument(metavar="MODEL.vpc", help="A model from `vpc fit`.")]
Preset = Annotated[str, Option(metavar="NAME", help="realtime, paper, paper-avenue or paper-corridor.")]
Encoder = Annotated[str | None, Option(metavar="NAME", help="A timm model, or local weights.")]
Precision = Annotated[str | None, Option(metavar="NAME", help="auto, int8, float32 or float16.")]
Detector = Annotated[
    str | None, Option(metavar="NAME", help="Paper presets: a transformers detector, or a YOLO .onnx file.")
]
Classes = Annotated[str | None, Option(metavar="A,B", help="Paper presets: the classes to detect.")]
Overrides = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Override a setting of the preset. Repeatable."),
]
Ignore = Annotated[
    list[str] | None,
    Option(metavar="X,Y,W,H|PICTURE", help="Never look here: pixels, or a mask's white parts. Repeatable."),
]
Fps = Annotated[
    float | None,
    Option(metavar="RATE", help="The frame rate of frame folders and raw streams. Default: the model's, or 25."),
]
Boxes = Annotated[
    Path | None, Option(metavar="DIR", help="Paper presets: read MOTChallenge boxes instead of detecting.")
]
SaveBoxes = Annotated[Path | None, Option(metavar="DIR", help="Paper presets: save the detected boxes.")]
Sensitivity = Annotated[
    float, Option(metavar="X", help="Events start at a score of 1 / X: above 1 finds more, below 1 fewer.")
]
Ray = Annotated[
    str | None, Option(metavar="[ADDRESS]", help="Share the videos out on a Ray cluster, or on a local one.")
]
Timezone = Annotated[
    str | None,
    Option(metavar="ZONE", help="Of times that name none, such as Europe/Berlin. Default: this machine's."),
]
Clock = Annotated[
    str | None,
    Option(
        metavar="PATTERN|START",
        help="Where recordings' times come from: a pattern such as '%d-%m-%Y_%H%M%S', a start, metadata or none.",
    ),
]
Join = Annotated[bool, Option("--join", help="Take each folder's videos without a clock as consecutive.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


def with_ray_address(arguments: list[str]) -> list[str]:
    """Typer has no optional values, so a bare --ray is given its default here."""
    address = re.compile(r"auto|local|ray://.*|[\w.\[\]:-]+:\d+")
    return [
        "--ray=local" if word == "--ray" and not address.fullmatch(following) else word
        for word, following in zip(arguments, [*arguments[1:], ""], strict=False)
    ]


def with_wildcards_expanded(arguments: list[str]) -> list[str]:
    """The shells of Windows leave that to the program. Brackets are common in file names there, and stay."""
    if sys.platform != "win32":
        return arguments
    expanded = []
    for word in arguments:
        is_pattern = re.search(r"[*?]", word) and "://" not in word
        expanded += (is_pattern and sorted(glob.glob(word.replace("[", "[[]")))) or [word]  # noqa: PTH207
    return expanded


def settings_from(preset: str, overrides: list[str] | None, **named: str | None) -> dict[str, Any]:
    from ..signals.presets import resolve_settings

    settings = {name: value for name, value in named.items() if value is not None}
    for override in overrides or []:
        name, equals, value = override.partition("=")
        if not equals:
            raise UsageError(f"--set takes NAME=VALUE, not {override!r}.")
        settings[name.strip().lower().replace("-", "_")] = value.strip()
    resolve_settings(preset, settings)  # refuses names that would pass for other arguments
    return settings
