"""An event while it lasts: its peak, its cause, its track and its evidence."""

import hashlib
import math
from collections import deque
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..model.evidence import EventFacts, Evidence
from ..signals.causes import LIGHT
from ..signals.patches import WHOLE_FRAME
from ..video.segment import Stamp
from .boxes import gaps, same_place
from .collector import Collector
from .context import MeasuredClip
from .event import Event, Ongoing, Times
from .explanation import explain
from .fusion import Fusion
from .hysteresis import RELEASE, Episode
from .light import MOMENT_S, Condition
from .measure import Measure
from .tracks import HOT

# Smoothing spills into clips that show nothing themselves. Those cannot explain an event, so a clip counts
# for no more than this many times its own level.
SPILL = 1.5
# A signal of the whole frame cannot say where, so it is the cause only if it is twice as loud as the others.
PLACELESS = 0.5
# About an hour. A camera can stay covered for weeks.
TRACKED_CLIPS = 15_000
# An event has settled if it ends this soon after the thing did.
SETTLING_S = 10.0


@dataclass(frozen=True)
class Candidate:
    """A clip's claim to be the one that shows its event best."""

    clip: MeasuredClip
    measures: dict[str, Measure]  # in which all that is not this event's is excused
    cause: str
    is_fault: bool
    strength: float
    own_score: float
    reasons: dict[str, float]

    @classmethod
    def of(
        cls, clip: MeasuredClip, measures: dict[str, Measure], smoothed: np.ndarray, fusion: Fusion, is_lit: bool
    ) -> Candidate:
        state, names = clip.scorer.state, list(measures)
        levels = state.levels(measure.distance for measure in measures.values())
        own_score = float(fusion.scores(levels))
        if clip.condition is Condition.FAULT and (fusion.fault(smoothed) >= 1).any():
            column = np.where(fusion.faults, smoothed.max(axis=0), -np.inf).argmax()
            return cls(clip, measures, names[column], True, float(levels[column]), own_score, {})
        loudness = np.minimum(smoothed.max(axis=0), SPILL * levels)
        loudness[[measure.patches.are_placeless for measure in measures.values()]] *= PLACELESS
        cause = names[np.where(fusion.faults, -np.inf, loudness).argmax()]
        strength = min(float(fusion.scores(smoothed).max()), SPILL * own_score)
        if is_lit or not clip.condition.sees:
            return cls(clip, measures, LIGHT, False, strength, own_score, {})
        reasons = dict(zip(names, fusion.shares(loudness).tolist(), strict=True))
        return cls(clip, measures, cause, False, strength, own_score, reasons)

    @property
    def box(self) -> np.ndarray:
        """Of its oddest patch."""
        measure = self.measures.get(self.cause)
        if measure and measure.seen.parts is not None:
            look = self.measures[self.clip.scorer.state.look.name]
            own = same_place(look.patches.boxes, measure.seen.parts).any(axis=1)
            return look.patches.boxes[own][look.distances[own].argmax()]
        return measure.patches.boxes[measure.distances.argmax()] if measure and measure.distance else WHOLE_FRAME[0]

    def beats(self, other: Candidate) -> bool:
        return self._rank() > other._rank()

    def _rank(self) -> tuple[bool, bool, float]:
        # A camera that cannot see outranks whatever else that sets off.
        return self.is_fault, not self.clip.condition.sees, self.strength


class Incident:
    def __init__(self, first: Candidate, threshold: float, twins: int) -> None:
        """`twins` is how many other events start in the same frame."""
        self.peak = first
        self.is_crowd = False
        self._threshold = threshold
        self._twins = twins
        self._track: deque[list[float]] = deque(maxlen=TRACKED_CLIPS)
        self._collector = Collector(HOT * threshold)
        self._first_s = first.clip.span.start_s
        self._latest = first.clip
        self._was_blind = False
        self._settled_s = -math.inf
        self.add(first)

    @property
    def has_shown(self) -> bool:
        """Whether any of its clips was odd in itself."""
        return bool(self._track)

    def add(self, candidate: Candidate) -> None:
        clip = candidate.clip
        new, old = clip.scorer.state.settings, self._latest.scorer.state.settings
        if new is not old and new.feature_kind() != old.feature_kind():
            self._collector = Collector(HOT * self._threshold)
        self._latest = clip
        # Whoever switches on a lamp is still the cause.
        is_later_light = (
            candidate.cause == LIGHT != self.peak.cause and clip.span.start_s - self._first_s > MOMENT_S
        )
        if candidate.beats(self.peak) and not (is_later_light and clip.condition.sees):
            self.peak = candidate
        if candidate.own_score >= RELEASE * self._threshold:
            self._track.append([clip.span.start_s, clip.span.end_s, *candidate.box])
        if clip.condition.sees:
            self._collector.add(clip.scorer, candidate.measures, clip.thumbnail)
        self._was_blind |= not clip.condition.sees
        if self._track and (gaps(clip.standing.just_now, np.array(self._track[-1][2:])) <= 0).any():
            self._settled_s = clip.span.start_s

    def blame_the_camera(self) -> None:
        """It could not see, and no change of light explains that."""
        if not (self.peak.clip.condition.sees or self.peak.is_fault):
            state = self.peak.clip.scorer.state
            pairs = zip(state.signals, self.peak.clip.levels, strict=True)
            fault = next(signal for signal, level in pairs if signal.is_fault and level >= 1)
            self.peak = replace(self.peak, cause=fault.name, is_fault=True, reasons={})

    def ongoing(self, episode: Episode, extent: np.ndarray) -> Ongoing:
        box = np.array(self._track[-1][2:]) if self._track else None
        lasts_s = episode.end.at_s - episode.start.at_s
        return Ongoing(_id_of(episode.start, self._twins), lasts_s, self.peak.clip.span.key.at_s, box, extent)

    def ended(self, episode: Episode, *, calmed: bool) -> Event:
        """`calmed` is False if it ends only because the footage does."""
        settled = calmed and not self.peak.is_fault and episode.end.at_s - self._settled_s < SETTLING_S
        event, scorer = self.event(episode), self._latest.scorer
        facts = EventFacts(
            **event.record("id", "video", "start_s", "start", "end", "cause", "peak_score", digits=4),
            end_s=round(event.start_s + event.times.end_s - event.times.start_s, 4),
            threshold=self._threshold,
            was_blind=self._was_blind,
            feature_kind=scorer.state.settings.feature_kind(),
        )
        return replace(event, settled=settled, evidence=Evidence(facts, self._collector.marks(scorer)))

    def event(self, episode: Episode) -> Event:
        """As far as it is known."""
        start, end, clip = episode.start, episode.end, self.peak.clip
        peak = clip.span.key
        explanation = explain(
            clip.scorer, self.peak.measures, self.peak.cause, clip.span.size, is_crowd=self.is_crowd
        )

        def other_video(stamp: Stamp) -> str | None:
            return None if stamp.segment.number == start.segment.number else stamp.segment.name

        return Event(
            id=_id_of(start, self._twins),
            video=start.segment.name,
            start_s=start.time_s,
            first_frame=start.frame,
            start=start.segment.clock(start.time_s),
            end_video=other_video(end),
            end_s=end.time_s,
            last_frame=end.frame,
            end=_end_clock(start, end),
            settled=False,
            peak_video=other_video(peak),
            peak_s=peak.time_s,
            peak_frame=peak.frame,
            peak_score=episode.peak_score,
            box=explanation.box,
            cause=self.peak.cause,
            nearest=explanation.nearest,
            contrast=explanation.contrast,
            reasons=self.peak.reasons,
            times=Times(start.at_s, peak.at_s, end.at_s),
            heat=explanation.heat,
            track=np.reshape(self._track, (-1, 6)),
            evidence=None,
        )


def _end_clock(start: Stamp, end: Stamp) -> str | None:
    """By its own file's clock, unless that is so far behind that the event would end before it starts."""
    first, last = start.segment, end.segment
    if first.start is not None and last.start is not None and last.start + end.time_s <= first.start + start.time_s:
        return first.clock(end.at_s - first.offset_s)
    return last.clock(end.time_s)


def _id_of(start: Stamp, twins: int) -> str:
    """Moving the footage to another folder, or scoring it together with other footage, leaves it the same."""
    facts = Path(start.segment.name).name, start.segment.fingerprint, round(start.time_s, 3)
    return hashlib.sha256((ascii(facts) + "+" * twins).encode()).hexdigest()[:12]
