"""The events that are open: one for each track that has reached the threshold."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..signals.patches import WHOLE_FRAME
from ..video.clips import Span
from .boxes import gaps
from .context import MeasuredClip
from .event import Event, EventStart, FaultStart, Ongoing
from .fusion import Fusion
from .hysteresis import RELEASE, UNSEEN_S, Hysteresis
from .incident import Candidate, Incident
from .light import Condition
from .measure import Measure
from .smoothing import Window
from .tracks import NEAR, Track, TrackedClip, Tracker

# An event that starts this soon after another, or near to one that moves, waits that long: both may turn out to be
# one thing, or one crowd. So does one at a settled thing, which may be about to leave.
HOLD_S = 2.0

News = EventStart | FaultStart | Event


@dataclass
class _Entry:
    hysteresis: Hysteresis
    incident: Incident
    held_until_s: float
    is_leaving: bool = False  # so far, it is only a settled thing that goes away
    start_told: bool = False
    fault_told: bool = False


class Docket:
    def __init__(self, fusion: Fusion, threshold: float) -> None:
        self.tracker = Tracker(threshold)
        self._fusion = fusion
        self._threshold = threshold
        self._open: dict[Track, _Entry] = {}

    @property
    def is_empty(self) -> bool:
        return not self._open

    def announced_until_s(self, span: Span) -> float:
        held = [track.opened_s or 0 for track, entry in self._open.items() if not entry.start_told]
        return min([span.end_s, *held])

    def ongoing(self) -> list[Ongoing]:
        return [
            entry.incident.ongoing(entry.hysteresis.open, track.box)
            for track, entry in self._open.items()
            if entry.hysteresis.open
        ]

    def close_calm(self, clip: MeasuredClip) -> Iterator[News]:
        for track in [track for track, entry in self._open.items() if entry.hysteresis.is_calm(clip.span)]:
            self._open[track].is_leaving &= track.is_leaving(clip)
            yield from self._close(track, calmed=True)

    def close_all(self, *, long_blind: bool) -> Iterator[News]:
        for track, entry in list(self._open.items()):
            if long_blind:
                entry.incident.blame_the_camera()
            yield from self._close(track, calmed=False)

    def add(self, window: Window[TrackedClip], levels: np.ndarray, scores: np.ndarray) -> Iterator[News]:
        """`levels` and `scores` are the whole picture's, for each frame of the window's clip."""
        # No sensitivity, however low, hides a camera that can no longer see.
        forced = self._fusion.fault(levels) >= 1
        if not (self._open or forced.any() or scores.max() >= self._threshold):
            return
        tracks = dict.fromkeys([*self._open, *(track for clip in window.around for track in clip.parts)])
        own_levels = {track: _levels_of(track, window) for track in tracks}
        own = {track: np.minimum(self._fusion.scores(each), scores) for track, each in own_levels.items()}
        owner = self._owner(window, own, forced)
        release = RELEASE * self._threshold
        rivals = [
            t for t in own if t is not owner and own[t].max() >= (release if t in self._open else self._threshold)
        ]
        if forced.any() or not rivals:
            # Nothing else is going on, so all that raises the picture's score counts for it.
            is_placed = owner in own and own[owner].max() >= release and not forced.any()
            own_levels[owner], own[owner] = levels, scores
        else:
            is_placed = True
        for track in sorted(own, key=lambda track: track is not owner):
            measures = self._measures(window.clip, track, is_owner=track is owner, is_placed=is_placed)
            self._follow(track, window, measures, own_levels[track], own[track], forced & (track is owner))
        clip = window.clip.measured
        for track, entry in list(self._open.items()):
            entry.is_leaving = not track.is_announced and track.is_leaving(clip)
            if track.is_absorbed and not track.is_announced:
                del self._open[track]
            elif entry.incident.peak.is_fault or (clip.span.end_s >= entry.held_until_s and not entry.is_leaving):
                track.is_announced = True
                # Smoothing can start an event just before the thing shows, when its box would be on something else.
                if entry.incident.has_shown or entry.incident.peak.is_fault:
                    yield from _news(entry)

    def _owner(self, window: Window[TrackedClip], own: dict[Track, np.ndarray], forced: np.ndarray) -> Track:
        """The track that the picture's score belongs to. One that has an event keeps it, unless clearly beaten."""
        if forced.any() and (crowd := next((clip.crowd for clip in reversed(window.around) if clip.crowd), None)):
            return crowd
        bonus = RELEASE * self._threshold
        if able := [track for track in own if track in self._open or not track.is_absorbed]:
            loudest = max(able, key=lambda track: own[track].max())
            if own[loudest].max() >= bonus:
                return loudest
            return max(able, key=lambda track: own[track].max() + bonus * (track in self._open))
        crowd = window.around[-1].crowd
        return crowd or self.tracker.new_track(WHOLE_FRAME[0], window.clip.measured.span.start_s)

    def _measures(self, clip: TrackedClip, track: Track, *, is_owner: bool, is_placed: bool) -> dict[str, Measure]:
        """With all excused that is not the track's. The owner has the signals of the whole picture too."""
        measures = {}
        for name, measure in clip.measured.measures.items():
            others = np.ones(len(measure.distances), bool)
            if is_owner and (measure.patches.are_placeless or not is_placed):
                others[:] = False
            elif track in clip.parts:
                others[clip.parts[track].rows[name]] = False
            measures[name] = measure.excused(others)
        return measures

    def _follow(
        self,
        track: Track,
        window: Window[TrackedClip],
        measures: dict[str, Measure],
        levels: np.ndarray,
        scores: np.ndarray,
        forced: np.ndarray,
    ) -> None:
        clip, entry = window.clip.measured, self._open.get(track)
        parts = [each.parts[track] for each in window.around if track in each.parts]
        if entry is None and track.is_absorbed:
            return
        hysteresis = entry.hysteresis if entry else Hysteresis(self._threshold)
        part = window.clip.parts.get(track)
        has_settled = (gaps(clip.standing.lately, track.box) < 0).any()
        may_be_hidden = clip.span.start_s - track.lingered_s < UNSEEN_S and not has_settled
        hysteresis.add(clip.span, scores, forced, in_sight=may_be_hidden or bool(part and part.levels.any()))
        if not hysteresis.open or (entry and not clip.condition.sees and track is not window.clip.crowd):
            return
        candidate = Candidate.of(clip, measures, levels, self._fusion, any(part.is_lit for part in parts))
        if entry is None:
            start_s = hysteresis.open.start.at_s
            starts_s = [other.opened_s or 0 for other in self._open]
            incident = Incident(candidate, self._threshold, twins=starts_s.count(start_s))
            held_until_s = max((other_s + HOLD_S for other_s in starts_s), default=start_s)
            is_beside = any(not len(other.home) and gaps(other.box, track.box) < NEAR for other in self._open)
            if is_beside or len(track.left):
                held_until_s = start_s + HOLD_S
            self._open[track], track.opened_s = _Entry(hysteresis, incident, held_until_s), start_s
            return
        entry.incident.add(candidate)
        entry.incident.is_crowd |= track is window.clip.crowd
        if clip.condition is Condition.UNCOVERED:
            entry.incident.blame_the_camera()

    def _close(self, track: Track, *, calmed: bool) -> Iterator[News]:
        entry, track.opened_s = self._open.pop(track), None
        if entry.is_leaving and not (track.is_announced or entry.incident.peak.is_fault):
            return
        yield from _news(entry)
        track.is_announced = False
        assert entry.hysteresis.open
        yield entry.incident.ended(entry.hysteresis.open, calmed=calmed)


def _levels_of(track: Track, window: Window[TrackedClip]) -> np.ndarray:
    nothing = np.zeros_like(window.clip.measured.levels)
    return window.weights @ [clip.parts[track].levels if track in clip.parts else nothing for clip in window.around]


def _news(entry: _Entry) -> Iterator[EventStart | FaultStart]:
    episode, incident = entry.hysteresis.open, entry.incident
    assert episode
    if not entry.start_told:
        entry.start_told = True
        yield EventStart(incident.event(episode))
    if incident.peak.is_fault and not entry.fault_told:
        entry.fault_told = True
        yield FaultStart(incident.event(episode))
