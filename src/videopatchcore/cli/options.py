"""Options that several commands share."""

import glob
import re
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

ModelFile = Annotated[Path, Argument(metavar="MODEL.vpc", help="A model from `vpc fit`.")]
Fps = Annotated[
    float | None,
    Option(metavar="RATE", help="The frame rate of frame folders and raw streams. Default: the model's, or 25."),
]
Boxes = Annotated[
    Path | None, Option(metavar="DIR", help="Paper presets: read MOTChallenge boxes instead of detecting.")
]
Sensitivity = Annotated[
    float, Option(metavar="X", help="Events start at a score of 1 / X: above 1 finds more, below 1 fewer.")
]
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
