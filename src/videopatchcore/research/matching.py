"""Which video a label's name means."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from ..errors import InputError
from ..video.inputs import VIDEOS
from ..video.source import Video


class Matcher:
    """By the most exact form that fits: the path's end, then without case, extension and leading zeros."""

    def __init__(self, videos: Sequence[Video]) -> None:
        self._owners: dict[tuple[int, tuple[str, ...]], list[Video]] = {}
        for video in videos:
            for level, parts in enumerate(_forms(Path(video.name).absolute().as_posix())):
                for start in range(len(parts)):
                    self._owners.setdefault((level, parts[start:]), []).append(video)

    def find(self, name: str, origin: str) -> Video:
        for form in enumerate(_forms(name.strip().replace("\\", "/"))):
            match self._owners.get(form, []):
                case [video]:
                    return video
                case [first, second, *_]:
                    raise InputError(f"{name!r} in {origin} could mean {first.name} or {second.name}.")
        raise InputError(f"{origin} names {name!r}, but there is no such test video.")


def _forms(name: str) -> list[tuple[str, ...]]:
    parts = PurePosixPath(name).parts or ("",)
    *folders, last = (part.casefold() for part in parts)
    stem = PurePosixPath(last).stem if PurePosixPath(last).suffix in VIDEOS else last
    # Spreadsheets turn "08" into 8, and Avenue's own label files do too.
    return [parts, (*folders, last), (*folders, stem), (*folders, stem.lstrip("0") if stem.isdigit() else stem)]
