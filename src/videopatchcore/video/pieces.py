"""A stream's footage as short files in a folder, which outlast a dropped connection and a restart."""

import itertools
import math
import re
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError

from ..errors import InputError
from ..storage import replacing, write_text
from .file import VideoFile
from .frame import Frame, Size
from .segment import Segment
from .timeline import Entry, Timeline
from .writing import Write, video_writer

INDEX = "pieces.json"
_OURS = re.compile(r"\d{6,}\.mp4|\.vpc-[0-9a-f]{12}\.part")


class Piece(BaseModel):
    number: int
    offset_s: float  # how much footage came before it
    start: str | None  # the wall clock
    follows_on: bool  # from the piece before, without a gap
    fps: float
    seconds: float = 0
    oddness: float = 0  # its highest score, if it was scored


class _Index(BaseModel):
    seen_s: float = 0
    count: int = 0
    kept: list[Piece] = []


@dataclass
class _Open:
    piece: Piece
    first_s: float
    frame_size: Size
    size: Size
    write: Write
    stack: ExitStack


class Pieces:
    def __init__(self, folder: Path, piece_s: float, longest_side: float = math.inf) -> None:
        self._folder = folder
        self._piece_s = piece_s
        self._longest_side = longest_side
        self._open: _Open | None = None
        self._latest: deque[tuple[float, Piece]] = deque(maxlen=8)  # of this connection, with where each starts
        try:
            path = folder / INDEX
            self._index = _Index.model_validate_json(path.read_bytes()) if path.exists() else _Index()
        except (OSError, ValidationError) as error:
            raise InputError(f"{path} is damaged or cannot be read. To start anew, delete its folder.") from error

    @staticmethod
    def clear(folder: Path) -> None:
        for path in folder.iterdir():
            if path.name == INDEX or _OURS.fullmatch(path.name):
                path.unlink()

    @property
    def kept(self) -> list[Piece]:
        return self._index.kept

    @property
    def seen_s(self) -> float:
        """In finished pieces, those that were removed included."""
        return self._index.seen_s

    @property
    def open_s(self) -> float:
        return current.piece.seconds if (current := self._open) else 0

    def file_of(self, piece: Piece) -> Path:
        return self._folder / f"{piece.number:06}.mp4"

    def add(self, frame: Frame, goal_s: float) -> None:
        """The piece in which all reach `goal_s` ends there."""
        follows_on = bool(self._open and not frame.resumed and frame.size == self._open.frame_size)
        if self._open and not (follows_on and self._open.piece.seconds < self._piece_s - 1e-3):
            if follows_on:
                self._open.piece.seconds = frame.at_s - self._open.first_s
            self._end_piece()
        current = self._open = self._open or self._begin_piece(frame, follows_on=follows_on)
        is_as_it_came = current.size == frame.size and not (frame.display.turns or frame.display.mirrored)
        try:
            current.write(frame.image if is_as_it_came else frame.rgb(current.size), frame.at_s - current.first_s)
        except BaseException as error:
            self._open = None
            current.stack.__exit__(type(error), error, None)
            raise
        current.piece.seconds = frame.at_s - current.first_s + frame.duration_s
        if self.seen_s + current.piece.seconds >= goal_s - 1e-3:
            current.piece.seconds = max(current.piece.seconds, goal_s - self.seen_s + 1e-6)
            self._end_piece()

    def note(self, at_s: float, score: float) -> None:
        """Scores come a little after their frames."""
        for first_s, piece in list(self._latest):
            if 0 <= at_s - first_s <= piece.seconds:
                piece.oddness = max(piece.oddness, score)

    def close(self) -> None:
        """The connection has ended."""
        self._latest.clear()
        self._end_piece()

    def remove(self, pieces: Sequence[Piece]) -> None:
        numbers = {piece.number for piece in pieces}
        self._index.kept = [piece for piece in self.kept if piece.number not in numbers]
        self._save()
        for piece in pieces:
            self.file_of(piece).unlink(missing_ok=True)

    def timeline(self, pieces: Sequence[Piece], name: str | None = None) -> Timeline:
        """With a `name`, they are a temporary copy of that footage, and have no place of their own."""
        entries, frames = [], 0
        for place, (before, piece) in enumerate(itertools.pairwise([None, *pieces])):
            assert piece
            if name:
                video = VideoFile(f"{name}, part {place + 1}" if place else name, piece.fps, self.file_of(piece))
            else:
                video = VideoFile(str(self.file_of(piece)), piece.fps)
            segment = Segment(video.name, video.fingerprint(), place, piece.offset_s, frames)
            seamless = bool(piece.follows_on and before and before.number == piece.number - 1)
            entries.append(Entry(video, segment, piece.seconds, piece.fps, seamless=seamless))
            frames += round(piece.seconds * piece.fps)
        return Timeline(entries)

    def _begin_piece(self, frame: Frame, *, follows_on: bool) -> _Open:
        start, fps = frame.segment.clock(frame.time_s), 1 / frame.duration_s
        piece = Piece(number=self._index.count, offset_s=self.seen_s, start=start, follows_on=follows_on, fps=fps)
        scale = min(1, self._longest_side / max(frame.size))
        width, height = (2 * max(1, round(side * scale / 2)) for side in frame.size)
        pixel_aspect = frame.aspect * height / width
        with ExitStack() as stack:
            draft = stack.enter_context(replacing(self.file_of(piece)))
            write = stack.enter_context(video_writer(draft, (width, height), fps, "high", pixel_aspect))
            self._latest.append((frame.at_s, piece))
            return _Open(piece, frame.at_s, frame.size, (width, height), write, stack.pop_all())

    def _end_piece(self) -> None:
        current, self._open = self._open, None
        if current:
            current.stack.close()
            index = self._index
            index.kept, index.count = [*index.kept, current.piece], index.count + 1
            index.seen_s += current.piece.seconds
            self._save()

    def _save(self) -> None:
        write_text(self._folder / INDEX, self._index.model_dump_json())
