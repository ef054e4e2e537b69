"""What users type: commands that we suggest, and times that they give."""

import os
import re
import shlex
import shutil
import sys
from functools import cache
from pathlib import Path

from .errors import UsageError


def vpc_command(*words: str | os.PathLike[str]) -> str:
    """For a POSIX shell. Paths are made absolute, so that it runs anywhere and none is taken for an option."""
    arguments = [word if isinstance(word, str) else os.path.abspath(word) for word in words]  # noqa: PTH100
    return shlex.join([*_program(), *arguments])


@cache
def _program() -> list[str]:
    """The shell that a command is pasted into may not have this environment activated."""
    script = shutil.which("vpc", path=Path(sys.executable).parent)
    return [script] if script else [sys.executable, "-m", "videopatchcore"]


def seconds_in(text: str) -> float:
    """From "75.5", "1:15.5" or "0:01:15.5"."""
    if not re.fullmatch(r"(\d+:){0,2}(\d+\.?\d*|\.\d+)", text.strip()):
        raise UsageError(f"{text!r} is not a time: write seconds, M:SS or H:MM:SS.")
    return sum(float(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))
