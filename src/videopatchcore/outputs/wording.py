"""Times, causes and commands as people read them."""

import os
import shlex

# For each memory: a headline, and what it means.
CAUSES = {
    "appearance": ("Unfamiliar sight", "Something here looks like nothing in the normal footage."),
    "motion": ("Unusual speed", "Something moves faster than things normally do in this part of the picture."),
    "scene": ("Unusual scene", "The picture as a whole is unlike the normal footage."),
    "spatial": ("Unfamiliar object", "An object looks like none in the normal footage."),
    "temporal": ("Unusual movement", "An object moves unlike any in the normal footage."),
    "highlevel": ("Unusual scene", "The picture as a whole is unlike the normal footage."),
    "camera": (
        "Camera changed",
        "The camera is covered, blinded or moved, or this is another camera. Nothing else can be judged meanwhile.",
    ),
}


def command_line(*words: str | os.PathLike[str]) -> str:
    """For a POSIX shell. Paths are made absolute, so that it runs anywhere and none is taken for an option."""
    return shlex.join(word if isinstance(word, str) else os.path.abspath(word) for word in words)  # noqa: PTH100


def clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return (f"{hours}:{minutes:02}" if hours else str(minutes)) + f":{tenths / 10:04.1f}"


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
