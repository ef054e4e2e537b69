"""What scoring gives."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..video.frame import Gap

Box = tuple[int, int, int, int]  # x1, y1, x2, y2 in pixels of the upright frame


@dataclass(frozen=True)
class Scores:
    """Frames of one video, as parallel columns. A score of 1 is the model's threshold."""

    video: str
    frame: np.ndarray
    time_s: np.ndarray
    score: np.ndarray
    levels: dict[str, np.ndarray]  # each memory's smoothed part in the score, on the same scale
    distances: dict[str, np.ndarray]  # each memory's raw distance for the frame's clip

    @classmethod
    def join(cls, parts: Sequence["Scores"]) -> "Scores":
        names = parts[0].levels
        return cls(
            parts[0].video,
            np.concatenate([part.frame for part in parts]),
            np.concatenate([part.time_s for part in parts]),
            np.concatenate([part.score for part in parts]),
            {name: np.concatenate([part.levels[name] for part in parts]) for name in names},
            {name: np.concatenate([part.distances[name] for part in parts]) for name in names},
        )


@dataclass(frozen=True)
class Heat:
    """One memory's level for each region of a frame."""

    boxes: np.ndarray  # in fractions of the frame
    levels: np.ndarray


@dataclass(frozen=True)
class Nearest:
    """The most similar thing in the normal footage."""

    source: int
    video: str
    time_s: float
    box: tuple[float, float, float, float]  # in fractions of the frame


@dataclass(frozen=True)
class Event:
    video: str
    start_s: float
    end_s: float
    first_frame: int
    last_frame: int
    peak_score: float
    peak_s: float
    peak_frame: int
    box: Box
    cause: str
    nearest: Nearest | None
    heat: dict[str, Heat] = field(repr=False, compare=False)
    # Where to look as it unfolds: rows of start_s, end_s and a box in fractions of the frame.
    track: np.ndarray = field(repr=False, compare=False)


@dataclass(frozen=True)
class Onset:
    """An event has started, or has turned out to be a change of camera. Its `Event` follows when it ends."""

    event: Event  # as far as it is known


@dataclass(frozen=True)
class Failure:
    video: str
    reason: str


Update = Scores | Event | Gap | Failure


@dataclass(frozen=True)
class Results:
    scores: list[Scores]  # one for each video
    events: list[Event]
    unseen: list[Gap]
    failed: list[Failure]

    @classmethod
    def of(cls, updates: Iterable[Update]) -> "Results":
        results = cls([], [], [], [])
        for _, group in itertools.groupby(updates, lambda update: update.video):
            pieces = list(group)
            if scores := [piece for piece in pieces if isinstance(piece, Scores)]:
                results.scores.append(Scores.join(scores))
            results.events.extend(piece for piece in pieces if isinstance(piece, Event))
            results.unseen.extend(piece for piece in pieces if isinstance(piece, Gap))
            results.failed.extend(piece for piece in pieces if isinstance(piece, Failure))
        return results
