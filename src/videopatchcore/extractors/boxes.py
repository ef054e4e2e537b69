"""Where a clip's objects come from: a detector, or MOTChallenge text files."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..storage import check_writable, replacing
from ..video.clips import Clip
from ..video.frame import Frame
from ..video.source import Video, file_stamps

# A clip and its detection frame to rows of x1, y1, x2, y2 in pixels, and confidence.
FindBoxes = Callable[[Clip, Frame], np.ndarray]

NO_BOXES = np.zeros((0, 5), np.float32)


@dataclass(frozen=True)
class BoxFiles:
    """A folder (or one video's file) to read boxes from, and a folder to save them in."""

    read: Path | None = None
    save: Path | None = None

    @classmethod
    def of(cls, read: str | os.PathLike[str] | None, save: str | os.PathLike[str] | None) -> "BoxFiles":
        if read is not None and not Path(read).exists():
            raise InputError(f"There are no boxes at {read}.")
        if save is not None:
            check_writable(Path(save, "boxes.txt"))
        return cls(None if read is None else Path(read), None if save is None else Path(save))

    def file_for(self, video: Video) -> Path:
        assert self.read is not None
        if not self.read.is_dir():
            return self.read
        choices = [self.read / _saved_name(video), self.read / f"{_stem(video)}.txt"]
        for choice in choices:
            if choice.is_file():
                return choice
        raise InputError(f"There are no boxes for {video.name}: expected {choices[1]}.")

    def check(self, videos: list[Video]) -> None:
        """Refuse to give two videos the same boxes."""
        owners: dict[Path, Video] = {}
        for video in videos if self.read else []:
            try:
                file = self.file_for(video)
            except InputError:
                continue
            other = owners.setdefault(file, video)
            if other is not video and other.fingerprint() != video.fingerprint():
                raise InputError(f"{file} could hold the boxes of {other.name} or of {video.name}.")

    def stamp(self, video: Video) -> object:
        try:
            return self.read and file_stamps(self.file_for(video)), self.save and self.save.resolve()
        except InputError:
            return None

    def reader(self, video: Video) -> FindBoxes:
        by_frame = read_mot(self.file_for(video))

        def find(clip: Clip, key: Frame) -> np.ndarray:
            # A file made for another clip length has its boxes on other frames.
            frames = sorted([key, *clip.frames], key=lambda frame: abs(frame.index - key.index))
            return next((by_frame[frame.index] for frame in frames if frame.index in by_frame), NO_BOXES)

        return find

    @contextmanager
    def saving(self, video: Video | None, find: FindBoxes) -> Iterator[FindBoxes]:
        if self.save is None or video is None:
            yield find
            return
        with replacing(self.save / _saved_name(video)) as draft, draft.open("w") as file:

            def find_and_save(clip: Clip, key: Frame) -> np.ndarray:
                boxes = find(clip, key)
                for x1, y1, x2, y2, confidence in boxes.tolist():
                    file.write(f"{key.index + 1},-1,{x1 + 1},{y1 + 1},{x2 - x1},{y2 - y1},{confidence},-1,-1,-1\n")
                return boxes

            yield find_and_save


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


def _stem(video: Video) -> str:
    path = Path(video.name).resolve()
    return path.name if path.is_dir() else path.stem.strip("<>")


def _saved_name(video: Video) -> str:
    # Cameras reuse names, so the content tells the files apart.
    return f"{_stem(video)}.{video.fingerprint()[:8] or 'boxes'}.txt"
