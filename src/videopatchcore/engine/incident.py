"""An event while it lasts: its peak, its cause and its track."""

import hashlib
from collections import deque
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..signals.patches import WHOLE_FRAME
from ..video.clips import Span
from ..video.segment import Stamp
from .event import Event, Times
from .evidence import find_evidence
from .fusion import Fusion
from .hysteresis import RELEASE, Episode
from .scorer import Measure, Scorer

# Smoothing spills into clips that show nothing themselves. Those cannot explain an event, so a clip counts
# for no more than this many times its own level.
SPILL = 1.5
# A signal of the whole frame cannot say where, so it is the cause only if it is twice as loud as the others.
PLACELESS = 0.5
# About an hour. A camera can stay covered for weeks.
TRACKED_CLIPS = 15_000


@dataclass(frozen=True)
class MeasuredClip:
    span: Span
    scorer: Scorer
    measures: dict[str, Measure]
    levels: np.ndarray  # by signal, before smoothing


@dataclass(frozen=True)
class Candidate:
    """A clip's claim to be the one that shows its event best."""

    clip: MeasuredClip
    cause: str
    is_fault: bool
    strength: float
    own_score: float

    @classmethod
    def of(cls, clip: MeasuredClip, smoothed: np.ndarray, fusion: Fusion) -> "Candidate":
        names, own_score = list(clip.measures), float(fusion.scores(clip.levels))
        if (fusion.fault(smoothed) >= 1).any():
            column = np.where(fusion.faults, smoothed.max(axis=0), -np.inf).argmax()
            return cls(clip, names[column], True, float(clip.levels[column]), own_score)
        loudness = np.minimum(smoothed.max(axis=0), SPILL * clip.levels)
        loudness[[(measure.box == WHOLE_FRAME).all() for measure in clip.measures.values()]] *= PLACELESS
        column = np.where(fusion.faults, -np.inf, loudness).argmax()
        return cls(
            clip, names[column], False, min(float(fusion.scores(smoothed).max()), SPILL * own_score), own_score
        )

    def beats(self, other: "Candidate") -> bool:
        # A faulty camera outranks whatever else it sets off.
        return (self.is_fault, self.strength) > (other.is_fault, other.strength)


class Incident:
    def __init__(self, first: Candidate, threshold: float) -> None:
        self.peak = first
        self._threshold = threshold
        self._track: deque[list[float]] = deque(maxlen=TRACKED_CLIPS)
        self.add(first)

    def add(self, candidate: Candidate) -> None:
        if candidate.beats(self.peak):
            self.peak = candidate
        if candidate.own_score >= RELEASE * self._threshold:
            clip = candidate.clip
            self._track.append([clip.span.start_s, clip.span.end_s, *clip.measures[candidate.cause].box])

    def event(self, episode: Episode) -> Event:
        start, end, clip = episode.start, episode.end, self.peak.clip
        peak = clip.span.key
        evidence = find_evidence(clip.scorer, clip.measures, self.peak.cause, clip.span.size)

        def other_video(stamp: Stamp) -> str | None:
            return None if stamp.segment.number == start.segment.number else stamp.segment.name

        return Event(
            id=_id_of(start),
            video=start.segment.name,
            start_s=start.time_s,
            first_frame=start.frame,
            start=start.segment.clock(start.time_s),
            end_video=other_video(end),
            end_s=end.time_s,
            last_frame=end.frame,
            end=_end_clock(start, end),
            peak_video=other_video(peak),
            peak_s=peak.time_s,
            peak_frame=peak.frame,
            peak_score=episode.peak_score,
            box=evidence.box,
            cause=self.peak.cause,
            nearest=evidence.nearest,
            times=Times(start.at_s, peak.at_s, end.at_s),
            heat=evidence.heat,
            track=np.reshape(self._track, (-1, 6)),
        )


def _end_clock(start: Stamp, end: Stamp) -> str | None:
    """By its own file's clock, unless that is so far behind that the event would end before it starts."""
    first, last = start.segment, end.segment
    if first.start is not None and last.start is not None and last.start + end.time_s <= first.start + start.time_s:
        return first.clock(end.at_s - first.offset_s)
    return last.clock(end.time_s)


def _id_of(start: Stamp) -> str:
    """Moving the footage to another folder, or scoring it together with other footage, leaves it the same."""
    facts = Path(start.segment.name).name, start.segment.fingerprint, round(start.time_s, 3)
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:12]
