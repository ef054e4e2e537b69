"""From what the user names to the videos that it stands for."""

import itertools
import math
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import cast

import numpy as np

from ..errors import InputError, UsageError
from .credentials import is_url, without_secrets
from .file import VideoFile
from .source import Arrays, Video
from .stills import FrameFolder

PathLike = str | os.PathLike[str]
Footage = PathLike | Iterable[PathLike] | Iterable[np.ndarray] | Iterable[Video]

DEFAULT_FPS = 25.0
# Folders with this file in them hold results, which a search for footage passes over.
OURS = ".vpc-results"
PICTURES = {".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff"}
VIDEOS = {
    *(".264", ".265", ".3gp", ".asf", ".avi", ".dav", ".flv", ".h264", ".h265", ".hevc", ".m2ts", ".m4v"),
    *(".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob"),
    *(".webm", ".wmv", ".y4m"),
}


def find_videos(
    footage: Footage, fps: float | None, default_fps: float = DEFAULT_FPS
) -> tuple[list[Video], dict[str, str]]:
    """The videos, each once, and the reason for each name that gave none.

    `fps` is the rate of footage that has no timestamps. Without it, the rate that such footage states counts,
    or else `default_fps`.
    """
    if fps is not None and not (math.isfinite(fps) and 0.01 <= fps <= 1000):
        raise UsageError(f"fps must be between 0.01 and 1000, not {fps}.")
    if isinstance(footage, np.ndarray) and (footage.ndim == 2 or (footage.ndim == 3 and footage.shape[2] <= 4)):
        raise UsageError("That is a single frame. Give a sequence of frames, or push each into `model.detector()`.")
    items = iter([footage] if isinstance(footage, str | os.PathLike) else footage)
    first = next(items, None)
    if first is None:
        raise UsageError("No footage was given.")
    items = itertools.chain([first], items)
    if isinstance(first, Video):
        return list(cast(Iterable[Video], items)), {}
    if not isinstance(first, str | os.PathLike):
        if fps is None:
            raise UsageError("Arrays carry no frame rate: pass fps.")
        return [Arrays(cast(Iterable[np.ndarray], items), fps)], {}

    videos: dict[Path, Video] = {}
    failed = {}
    for name in (os.fspath(item) for item in cast(Iterable[PathLike], items)):
        if not name:  # as from a variable that is not set. It would mean the current folder.
            raise UsageError("The name of the footage is empty.")
        if is_url(url := name.strip(" \"'")) and not os.path.exists(name):  # noqa: PTH110 (it must not raise)
            shown = without_secrets(url)
            failed[shown] = f"{shown} is a stream, not a file: watch it, or fit on it with a duration."
            continue
        try:
            found = list(_walk(name, fps, default_fps, failed, set()))
            if not found and name not in failed:
                raise InputError(f"{name} holds no videos and no frames.")
        except InputError as error:
            failed[name] = str(error)
            continue
        for video in found:
            videos.setdefault(Path(video.name).resolve(), video)
    return list(videos.values()), failed


def natural_order(name: str) -> tuple[list[str | int], str]:
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def _is_open_folder(path: Path) -> bool:
    return path.is_dir() and not os.path.exists(path / OURS)  # noqa: PTH110 (it must not raise)


def _walk(
    name: str, fps: float | None, default_fps: float, failed: dict[str, str], visited: set[Path]
) -> Iterator[Video]:
    path = Path(name)
    try:
        if not path.is_dir():
            path.stat()
            yield VideoFile(name, fps or default_fps, force_fps=fps is not None)
            return
        if path.resolve() in visited:
            return
        visited.add(path.resolve())
        entries = [entry for entry in path.iterdir() if not entry.name.startswith(".")]
    except OSError as error:
        failed[name] = f"Cannot read {name}: {error.strerror}."
        return

    entries.sort(key=lambda entry: natural_order(entry.name))
    pictures = [entry for entry in entries if entry.suffix.lower() in PICTURES]
    below: list[Video] = []
    for entry in entries:
        if entry.suffix.lower() in VIDEOS or (entry.suffix.lower() not in PICTURES and _is_open_folder(entry)):
            # Joined as text, so that the name stays as it was typed.
            below += _walk(os.path.join(name, entry.name), fps, default_fps, failed, visited)  # noqa: PTH118
    # A few pictures among videos are thumbnails or a mask, not footage.
    if len(pictures) > 2 * len(below) + (8 if below else 0):
        yield FrameFolder(name, pictures, fps or default_fps)
    yield from below
