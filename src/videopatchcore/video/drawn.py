"""Knowing the videos that we have drawn on. A red box that was learned would hide the next real event."""

import re
from pathlib import Path

from ..errors import InputError
from .inputs import OURS
from .source import Video
from .writing import TAG

# What `watch` calls its snapshots and clips. This and the folders' marker also tell those of release 0.2.0.
RECORDING = re.compile(r"\d{8}T\d{6}\.\d{3}Z-[\w-]+\.(jpg|mp4)")


def drawn_on(videos: list[Video]) -> dict[str, str]:
    """The reason to refuse each of those, by name."""
    return {
        video.name: f"{video.name} has videopatchcore's marks on it: use the clean footage, or `learn --event`."
        for video in videos
        if video.path and (_is_named_so(video.path) or _is_tagged(video))
    }


def _is_named_so(path: Path) -> bool:
    if path.is_dir():
        return (path / OURS).exists() or any(RECORDING.fullmatch(file.name) for file in path.glob("*Z-*.jpg"))
    return bool(RECORDING.fullmatch(path.name)) or path.with_name(OURS).exists()


def _is_tagged(video: Video) -> bool:
    try:
        return any(name.lower() == "comment" and text == TAG for name, text in video.header().tags.items())
    except InputError:  # it is reported where it is read
        return False
