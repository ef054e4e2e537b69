"""Where the anomalies are: a box in each frame for each anomalous thing, from published files or from masks."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ..errors import InputError
from ..video.inputs import PICTURES, natural_order
from ..video.source import Video
from .matching import Matcher


@dataclass(frozen=True)
class Tracks:
    """One video's true regions, as parallel columns."""

    track: np.ndarray
    frame: np.ndarray
    boxes: np.ndarray  # x1, y1, x2, y2 in fractions of the frame

    @classmethod
    def of(cls, rows: Sequence[Sequence[float]]) -> Tracks:
        table = np.reshape(rows, (-1, 6))
        return cls(table[:, 0].astype(int), table[:, 1].astype(int), table[:, 2:])


def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """First x second: the intersection over the union."""
    sides = np.minimum(first[:, None, 2:], second[:, 2:]) - np.maximum(first[:, None, :2], second[:, :2])
    shared = sides.clip(0).prod(axis=2)
    areas, others = ((boxes[:, 2:] - boxes[:, :2]).prod(axis=1) for boxes in (first, second))
    return shared / (areas[:, None] + others - shared)


def tracks_from_masks(masks: Iterable[np.ndarray]) -> Tracks:
    """Each connected region carries on the track of the one that it overlaps most in the frame before."""
    rows: list[list[float]] = []
    last_boxes, last_tracks, count = np.zeros((0, 4)), np.zeros(0, int), 0
    for frame, mask in enumerate(masks):
        corners = cv2.connectedComponentsWithStats((mask > 0).astype(np.uint8))[2][1:, :4]
        corners[:, 2:] += corners[:, :2]
        boxes, tracks = corners / np.tile(mask.shape[::-1], 2), np.full(len(corners), -1)
        shares = overlaps(boxes, last_boxes)
        while shares.any():
            new, old = np.unravel_index(shares.argmax(), shares.shape)
            tracks[new], shares[new], shares[:, old] = last_tracks[old], 0, 0
        for new in np.flatnonzero(tracks < 0):
            tracks[new], count = count, count + 1
        rows += [[track, frame, *box] for track, box in zip(tracks, boxes, strict=True)]
        last_boxes, last_tracks = boxes, tracks
    return Tracks.of(rows)


def read_tracks(folder: Path, videos: Sequence[Video]) -> dict[str, Tracks]:
    """By video, for those that have a file NAME.txt or NAME_gt.txt."""
    files = [file for file in sorted(folder.rglob("[!.]*.txt")) if "readme" not in file.name.lower()]
    if not files:
        raise InputError(f"{folder} holds no track files, such as Test001_gt.txt.")
    matcher, found = Matcher(videos), {}
    for file in files:
        video = matcher.find(file.stem.removesuffix("_gt"), str(file))
        if video.name in found:
            raise InputError(f"{folder} has two track files for {video.name}.")
        found[video.name] = _read(file, video)
    return found


def _read(file: Path, video: Video) -> Tracks:
    size, first, count, rows = next(video.frames()).size, _first_picture(video), video.stored_frames(), []
    for number, line in enumerate(file.read_text("utf-8-sig", "replace").splitlines(), 1):
        if cells := line.replace(",", " ").split():
            try:
                track, frame, *box = _region(cells, first)
            except ValueError:
                raise InputError(
                    f"Line {number} of {file} is neither 'track,frame,x1,y1,x2,y2' nor 'picture track x y w h'."
                ) from None
            if not 0 <= frame < count:
                raise InputError(f"Line {number} of {file} lies outside the {count} frames of {video.name}.")
            rows.append([track, frame, *np.divide(box, np.tile(size, 2))])
    return Tracks.of(rows)


def _region(cells: list[str], first_picture: int) -> tuple[float, ...]:
    if Path(cells[0]).suffix.lower() in PICTURES:  # Ramachandra and Jones: around a centre
        track, x, y, width, height = map(float, cells[1:])
        frame = float(_number_in(cells[0]) - first_picture)
        region = track, frame, x - width / 2, y - height / 2, x + width / 2, y + height / 2
    else:  # Georgescu and others: both corners are inside
        track, frame, x1, y1, x2, y2 = map(float, cells)
        region = track, frame, x1, y1, x2 + 1, y2 + 1
    if not np.isfinite(region).all() or region[4] < region[2] or region[5] < region[3]:
        raise ValueError
    return region


def _first_picture(video: Video) -> int:
    """Those of a video file count from 1, as FFmpeg names them."""
    names = [file.name for file in Path(video.name).glob("[!.]*[0-9].*") if file.suffix.lower() in PICTURES]
    return _number_in(min(names, key=natural_order)) if names else 1


def _number_in(picture: str) -> int:
    return int(re.sub(r".*\D", "", Path(picture).stem))
