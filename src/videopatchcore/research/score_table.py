"""Another method's scores: a table with a row for each frame."""

import math
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

import numpy as np

from ..engine.scores import Scores
from ..errors import InputError
from ..video.source import Video
from .datasets import Dataset
from .lengths import decoded_length
from .matching import Matcher
from .table import VIDEO, Table, frame_number, plain_number

LAYOUTS = {"scores": (VIDEO, "frame(id|idx|index|no|num|number)?", "(anomaly)?scores?")}


def read_scores(path: Path, data: Dataset) -> list[Scores]:
    """Every test video needs some. Frames may be missing: many methods cannot score the first few."""
    table, matcher = Table(path, LAYOUTS, "video,frame,score"), Matcher(data.test)
    found: dict[str, dict[int, float]] = {video.name: {} for video in data.test}

    @cache
    def scores_of(name: str) -> dict[int, float]:
        # The table may have been made where the data set lay in another folder.
        parts = PurePosixPath(name.replace("\\", "/")).parts
        for start in range(len(parts) - 1):
            with suppress(InputError):
                return found[matcher.find(str(PurePosixPath(*parts[start:])), str(path)).name]
        return found[matcher.find("".join(parts[-1:]), str(path)).name]

    for where, (name, frame, score) in table.rows():
        value = _score(score, table, where)
        if scores_of(name).setdefault(frame_number(frame, where), value) != value:
            raise InputError(f"Frame {frame} of {name!r} has a second, different score on {where}.")
    return [_checked(video, found[video.name], data, path) for video in data.test]


def _score(cell: str, table: Table, where: str) -> float:
    with suppress(ValueError):
        if math.isfinite(value := table.number(plain_number(cell), where)):
            return value
    raise InputError(f"{cell!r} on {where} is not a score: write a finite number, or leave the row out.")


def _checked(video: Video, scores: dict[int, float], data: Dataset, path: Path) -> Scores:
    if not scores:
        raise InputError(f"{path} has no scores for {video.name}.")
    frames = np.array(sorted(scores))
    if frames[-1] >= video.stored_frames() and frames[-1] >= (count := decoded_length(video).frames):
        raise InputError(
            f"{video.name} has {count} frames, counted from 0, but {path} has a score for frame {frames[-1]}."
        )
    times_s = frames / video.header().fps
    if data.labels[video.name].seconds:  # only these need the true times, which take decoding
        times_s = np.interp(frames, *np.transpose([(frame.index, frame.time_s) for frame in video.frames()]))
    return Scores(video.name, frames, times_s, np.array([scores[frame] for frame in frames]), {}, {})
