"""Following odd things from clip to clip, so that each can have an event of its own."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from weakref import WeakSet

import numpy as np

from ..signals.patches import NO_BOXES, WHOLE_FRAME, centres
from .boxes import around, clusters, gaps, holding, same_place, spread
from .context import MeasuredClip
from .hysteresis import PAUSE_S, RELEASE, UNSEEN_S
from .light import Condition

HOT = 0.35  # of the threshold: patches below it belong to nothing
# In frame sizes: patches this close are one thing, and a thing is sought this far from where it should be.
GAP = 0.08
NEAR = 0.15
REACH = 0.06
REACH_PER_S = 0.15
FAST_REACH_PER_S = 0.5  # for one whose speed is odd, which is also the hardest to keep in sight
# Around each patch of something that stands. Passers-by change the patches there, which are partly its own.
MARGIN = 0.02 * np.array([-1, -1, 1, 1])
# This many things at once are a crowd, which is one. In a new light, so are two, or what spreads this far.
CROWD = 4
EVERYWHERE = 0.3
CROWD_LASTS_S = 3.0
YOUNG_S = 30.0
# What starts from a settled thing's place, while that thing is gone, is its leaving for at most this long.
LEAVING_S = 30.0


@dataclass(eq=False)
class Track:
    box: np.ndarray
    seen_s: float
    born_s: float
    born_beside: WeakSet[Track]  # it may be a part of one of these
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(2))
    home: np.ndarray = field(default_factory=lambda: NO_BOXES)  # its patches, when they last stood still
    odd_in: set[int] = field(default_factory=set)  # the columns of the signals that have found it odd
    is_fast: bool = False
    lingered_s: float = -math.inf  # when it last was odd for standing there
    alone_s: float = -math.inf  # when it last was above the threshold in a group of its own
    opened_s: float | None = None  # the start of its event, while it has one
    is_announced: bool = False  # that event
    is_absorbed: bool = False  # by a crowd, or by another part of the same thing
    left: np.ndarray = field(default_factory=lambda: NO_BOXES)  # the settled thing that it started from
    left_s: float = -math.inf

    def expected(self, time_s: float) -> np.ndarray:
        return self.box + np.tile(self.velocity, 2) * min(time_s - self.seen_s, 1)

    def is_leaving(self, clip: MeasuredClip) -> bool:
        return _is_gone(self.left, clip) and clip.span.start_s - self.left_s < LEAVING_S

    def move(self, box: np.ndarray, time_s: float) -> None:
        if time_s > self.seen_s:
            step = (centres(box) - centres(self.box)) / (time_s - self.seen_s)
            self.velocity = 0.7 * self.velocity + 0.3 * step.clip(-0.5, 0.5)
        self.box, self.seen_s = box, time_s


@dataclass(frozen=True)
class Part:
    """What a track has of one clip."""

    rows: dict[str, np.ndarray]  # of each signal's patches
    levels: np.ndarray  # by signal
    is_lit: bool  # it is the picture in a new light


@dataclass(frozen=True)
class TrackedClip:
    measured: MeasuredClip
    parts: dict[Track, Part]
    crowd: Track | None


@dataclass(frozen=True)
class _Hot:
    """All signals' patches that are odd enough to follow."""

    boxes: np.ndarray
    levels: np.ndarray
    columns: np.ndarray  # which signal
    rows: np.ndarray  # which of its patches
    can_stand: np.ndarray
    lingers: np.ndarray


class Tracker:
    def __init__(self, threshold: float) -> None:
        self._threshold = threshold
        self._tracks: list[Track] = []
        self._crowd: Track | None = None
        self._crowded_s = -math.inf

    def add(self, clip: MeasuredClip) -> TrackedClip:
        time_s = clip.span.start_s
        self._tracks = [t for t in self._tracks if 0 <= time_s - t.seen_s < UNSEEN_S + clip.span.duration_s]
        if not 0 <= time_s - self._crowded_s <= CROWD_LASTS_S + clip.span.duration_s:
            self._crowd = None
        if clip.condition.sees and clip.levels.max() < HOT * self._threshold:
            return TrackedClip(clip, {}, self._crowd)

        hot = self._hot(clip)
        claims, free = self._standing(hot, clip)
        groups = [free[group] for group in clusters(hot.boxes[free], GAP)]
        loud = sum(hot.levels[group].max() >= RELEASE * self._threshold for group in groups)
        is_everywhere = clip.condition.is_new and (loud > 1 or spread(hot.boxes[free]) > EVERYWHERE)
        is_lit = is_everywhere and clip.condition is Condition.NEW_LIGHT
        if is_everywhere or loud >= CROWD or not clip.condition.sees:
            self._crowd, self._crowded_s = self._crowd or self._new_crowd(claims, time_s), time_s
        claims |= {self._crowd: free} if self._crowd else self._match(hot, groups, claims, time_s)
        parts = {t: self._part(t, hot, rows, clip, is_lit and t is self._crowd) for t, rows in claims.items()}
        return TrackedClip(clip, parts, self._crowd)

    def new_track(self, box: np.ndarray, time_s: float) -> Track:
        beside = [other for other in self._tracks if gaps(other.box, box) < NEAR]
        self._tracks.append(track := Track(box, time_s, time_s, WeakSet(beside)))
        for other in beside:
            if time_s - other.born_s < 1:
                other.born_beside.add(track)
        return track

    def _hot(self, clip: MeasuredClip) -> _Hot:
        state, none = clip.scorer.state, np.zeros(0, int)
        tables: list[tuple[np.ndarray, ...]] = [(NO_BOXES, np.zeros(0), none, none, none > 0, none > 0)]
        for column, signal in enumerate(state.signals):
            measure = clip.measures[signal.name]
            if clip.levels[column] >= HOT * self._threshold and not measure.patches.are_placeless:
                levels = state.level(signal, measure.distances)
                rows = np.flatnonzero(levels >= HOT * self._threshold)
                columns, *kinds = (np.full(len(rows), each) for each in (column, signal.settles, signal.lingers))
                tables.append((measure.patches.boxes[rows], levels[rows], columns, rows, *kinds))
        return _Hot(*map(np.concatenate, zip(*tables, strict=True)))

    def _new_crowd(self, standing: Collection[Track], time_s: float) -> Track:
        """An event that started not long ago was its first sign."""
        moving = [track for track in self._tracks if track not in standing]
        young = [track for track in moving if track.opened_s is not None and time_s - track.opened_s < YOUNG_S]
        crowd = min(young, key=lambda t: t.opened_s or 0) if young else self.new_track(WHOLE_FRAME[0], time_s)
        for track in moving:
            track.is_absorbed = track is not crowd and (track.opened_s is None or track in young)
        self._tracks = [track for track in self._tracks if not track.is_absorbed]
        return crowd

    def _standing(self, hot: _Hot, clip: MeasuredClip) -> tuple[dict[Track, np.ndarray], np.ndarray]:
        """What stands still keeps its place, and takes nothing from what passes. Then the rows that are left."""
        claims, free = dict[Track, np.ndarray](), np.ones(len(hot.rows), bool)
        for track in self._tracks:
            if track.opened_s is None or track is self._crowd or not len(track.home):
                continue
            if _is_there(track.home, clip) or not clip.condition.sees:
                inside = holding(track.home + MARGIN, centres(hot.boxes)).any(axis=1)
                # What lingers beside it is no passer-by, but a less striking part of it.
                inside |= hot.lingers & (gaps(hot.boxes, around(track.home)) < GAP)
                claims[track] = np.flatnonzero(free & hot.can_stand & inside)
                free[claims[track]] = False
        return claims, np.flatnonzero(free)

    def _match(
        self, hot: _Hot, groups: list[np.ndarray], standing: Collection[Track], time_s: float
    ) -> dict[Track, np.ndarray]:
        """Each track takes a group within its reach. Only things that were apart before share one."""
        takers: list[list[Track]] = [[] for _ in groups]
        moving = [track for track in self._tracks if track not in standing]
        for track in sorted(
            moving, key=lambda track: (not track.is_announced, track.opened_s is None, -track.seen_s)
        ):
            near = [number for number, group in enumerate(groups) if self._reaches(track, hot, group, time_s)]
            others = [other for n in near for other in takers[n]]
            if free := [n for n in near if not takers[n]]:
                takers[self._likeliest(track.expected(time_s), hot, groups, free)].append(track)
            elif near and (track.is_announced or _came_apart(track, others, time_s)):
                takers[self._likeliest(track.expected(time_s), hot, groups, near)].append(track)
            elif near and track.opened_s is not None:
                track.is_absorbed = True
                self._tracks.remove(track)
        claims: dict[Track, np.ndarray] = {}
        for group, tracks in zip(groups, takers, strict=True):
            tracks = tracks or [self.new_track(around(hot.boxes[group]), time_s)]
            if len(tracks) == 1 and hot.levels[group].max() >= self._threshold:
                tracks[0].alone_s = time_s
            apart = [centres(hot.boxes[group]) - centres(track.expected(time_s)) for track in tracks]
            # Speed belongs to the one that was fast before they met, whichever is nearer.
            is_new = [~np.isin(hot.columns[group], list(track.odd_in)) for track in tracks]
            nearest = (np.linalg.norm(apart, axis=2) + is_new).argmin(axis=0)
            claims |= {track: group[nearest == number] for number, track in enumerate(tracks)}
        return {track: rows for track, rows in claims.items() if len(rows)}

    def _reaches(self, track: Track, hot: _Hot, group: np.ndarray, time_s: float) -> bool:
        # Something faint, far from where a fast thing was lost, is something else.
        is_fast = track.is_fast and hot.levels[group].max() >= RELEASE * self._threshold
        reach = REACH + (FAST_REACH_PER_S if is_fast else REACH_PER_S) * min(time_s - track.seen_s, 2 * PAUSE_S)
        return bool(gaps(hot.boxes[group], track.expected(time_s)).min() <= reach)

    def _likeliest(self, box: np.ndarray, hot: _Hot, groups: list[np.ndarray], choices: list[int]) -> int:
        """The nearest of those that could keep an event going, or else the oddest."""

        def rank(number: int) -> tuple[float, float]:
            group = groups[number]
            apart = np.linalg.norm(centres(around(hot.boxes[group])) - centres(box))
            return min(hot.levels[group].max(), RELEASE * self._threshold), -float(apart)

        return max(choices, key=rank)

    def _part(self, track: Track, hot: _Hot, rows: np.ndarray, clip: MeasuredClip, is_lit: bool) -> Part:
        if track is self._crowd or clip.span.start_s - track.seen_s > PAUSE_S + clip.span.duration_s:
            # What it has now need not be what it started as.
            track.left = NO_BOXES
        track.move(around(hot.boxes[rows]) if len(rows) else track.box, clip.span.start_s)
        own = [rows[hot.columns[rows] == column] for column in range(len(clip.levels))]
        by_signal = {name: hot.rows[each] for name, each in zip(clip.measures, own, strict=True)}
        look = clip.scorer.state.look.name
        boxes = clip.measures[look].patches.boxes[by_signal[look]]
        levels = np.array([hot.levels[each].max(initial=0) for each in own])
        if levels[list(clip.measures).index(look)] >= RELEASE * self._threshold and _is_there(boxes, clip):
            track.home = boxes[same_place(boxes, clip.standing.still).any(axis=1)]
        track.is_fast |= bool((hot.levels[rows[~hot.can_stand[rows]]] >= RELEASE * self._threshold).any())
        track.odd_in.update(np.flatnonzero(levels >= RELEASE * self._threshold).tolist())
        if (hot.levels[rows[hot.lingers[rows]]] >= RELEASE * self._threshold).any():
            track.lingered_s = clip.span.start_s
        if track is not self._crowd and not _is_gone(track.left, clip):
            track.left = NO_BOXES if track.opened_s is not None else _settled_at(track.box, clip)
            track.left_s = clip.span.start_s
        return Part(by_signal, levels, is_lit)


def _came_apart(track: Track, others: list[Track], time_s: float) -> bool:
    """Whether it was an odd thing in its own right just before it met the others."""
    lately_s = PAUSE_S if track.opened_s is None else UNSEEN_S
    return time_s - track.alone_s <= lately_s and not track.born_beside.intersection(others)


def _is_there(thing: np.ndarray, clip: MeasuredClip) -> bool:
    """Whether most of these patches show what has been standing in their places."""
    return len(thing) > 0 and same_place(thing, clip.standing.still).any(axis=1).mean() >= 0.5


def _is_gone(thing: np.ndarray, clip: MeasuredClip) -> bool:
    return len(thing) > 0 and not _is_there(thing, clip)


def _settled_at(box: np.ndarray, clip: MeasuredClip) -> np.ndarray:
    """All patches of the settled things that touch the box."""
    lately = clip.standing.lately
    things = [lately[group] for group in clusters(lately, 0)] if len(lately) else []
    return np.concatenate([NO_BOXES, *(thing for thing in things if gaps(thing, box).min() < 0)])
