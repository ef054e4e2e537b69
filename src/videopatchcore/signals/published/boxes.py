"""Detections as MOTChallenge text files, one for each video."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...storage import check_writable, replacing, writing
from ...video.frame import Frame
from ...video.segment import Segment
from ...video.source import Video, file_stamps
from ..extractor import Options


@dataclass(frozen=True)
class BoxFiles:
    """A folder (or one video's file) to read boxes from, and a folder to save them in."""

    read: Path | None = None
    save: Path | None = None

    @classmethod
    def of(cls, options: Options) -> BoxFiles:
        return cls(*(Path(options[name]) if name in options else None for name in ("boxes", "save_boxes")))

    def check(self) -> None:
        if self.read and not self.read.exists():
            raise InputError(f"There are no boxes at {self.read}.")
        if self.save:
            check_writable(self.save / "boxes.txt")

    def file_for(self, segment: Segment) -> Path:
        assert self.read is not None
        if not self.read.is_dir():
            return self.read
        choices = [self.read / _saved_name(segment), self.read / f"{_stem(segment)}.txt"]
        for choice in choices:
            if choice.is_file():
                return choice
        raise InputError(f"There are no boxes for {segment.name}: expected {choices[1]}.")

    def refusals(self, videos: Sequence[Video]) -> dict[str, str]:
        """The reason for each video without usable boxes. Two videos are never given the same."""
        self.check()
        owners: dict[Path, Segment] = {}
        reasons = {}
        for segment in (Segment(video.name, video.fingerprint()) for video in videos if self.read):
            try:
                read_mot(file := self.file_for(segment))
            except InputError as error:
                reasons[segment.name] = str(error)
                continue
            if (other := owners.setdefault(file, segment)).fingerprint != segment.fingerprint:
                raise InputError(f"{file} could hold the boxes of {other.name} or of {segment.name}.")
        return reasons

    def stamp(self, video: Video) -> object:
        read = self.read and file_stamps(self.file_for(Segment(video.name, video.fingerprint())))
        return read, self.save and self.save.resolve()


class BoxWriter:
    """Writes the file of each segment in `whole`, once that has been read. The others' would be incomplete."""

    def __init__(self, folder: Path | None, whole: Collection[int]) -> None:
        self._folder = folder
        self._whole = whole
        self._segment: Segment | None = None
        self._tables: list[tuple[int, np.ndarray]] = []

    def add(self, key: Frame, boxes: np.ndarray) -> None:
        if self._segment and self._segment.number != key.segment.number:
            self.finish()
        if self._folder and key.segment.number in self._whole:
            self._segment = key.segment
            self._tables.append((key.index, boxes))

    def finish(self) -> None:
        if self._folder and self._segment:
            path = self._folder / _saved_name(self._segment)
            with writing(path), replacing(path) as draft, draft.open("w") as file:
                for index, boxes in self._tables:
                    for x1, y1, x2, y2, confidence in boxes.tolist():
                        file.write(f"{index + 1},-1,{x1 + 1},{y1 + 1},{x2 - x1},{y2 - y1},{confidence},-1,-1,-1\n")
        self._segment, self._tables = None, []


def read_mot(path: Path) -> dict[int, np.ndarray]:
    """Boxes by frame index. The format counts frames and pixels from 1."""
    rows: dict[int, list[tuple[float, ...]]] = defaultdict(list)
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        cells = re.split(r"\s*[,;\t]\s*|\s+", line.replace('"', "").strip())
        if ";" in line or "\t" in line:
            cells = [cell.replace(",", ".") for cell in re.split(r"[;\t]", line.replace('"', ""))]
        if not "".join(cells).strip() or (not rows and not re.fullmatch(r"[\d.]+", cells[0].strip())):
            continue  # an empty row, or a title or header
        try:
            frame, left, top, width, height = map(float, cells[:1] + cells[2:6])
            rest = [float(cell) for cell in cells[6:7] if cell.strip()]
            if frame < 1 or not np.isfinite([frame, left, top, width, height, *rest]).all():
                raise ValueError
        except ValueError:
            raise InputError(
                f"Line {number} of {path} is not 'frame, id, left, top, width, height, confidence', "
                "with frames counted from 1."
            ) from None
        confidence = rest[0] if rest and rest[0] != -1 else 1.0
        rows[int(frame) - 1].append((left - 1, top - 1, left - 1 + width, top - 1 + height, confidence))
    if not rows and path.stat().st_size > 200:
        raise InputError(f"{path} holds no MOTChallenge boxes.")
    return {frame: np.array(boxes, np.float32) for frame, boxes in rows.items()}


def _stem(segment: Segment) -> str:
    path = Path(segment.name).resolve()
    return path.name if path.is_dir() else path.stem.strip("<>")


def _saved_name(segment: Segment) -> str:
    # Cameras reuse names, so the content tells the files apart.
    return f"{_stem(segment)}.{segment.fingerprint[:8] or 'boxes'}.txt"
