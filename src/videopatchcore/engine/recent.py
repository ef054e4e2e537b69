"""What has lately stood still in each place, and so no longer counts as unusual there."""

import math
from dataclasses import dataclass, field

import numpy as np

from ..model.state import State
from ..signals.patches import NO_BOXES, Patches
from ..signals.signal import Signal
from ..video.clips import Span
from .boxes import gaps, same_place
from .hysteresis import RELEASE
from .light import Condition
from .looks import Looks, distances_in_place, showing
from .measure import Measure
from .scorer import Scorer

# How long a look has to stand: one that is odd, and one that is only a little new. What changes gradually is never
# more than a little new, and has stood that long already.
SETTLE_S = 60.0
MILD_S = 10.0
MILD = 0.6  # the level up to which it is a little new
MOST_LOOKS = 2048  # for each signal
# In familiar conditions, the median patch is no farther from normal than this, in usual distances.
CLEAR = 0.75
# After this much footage, an empty memory holds what is standing.
WARM_UP_S = SETTLE_S + 2 * MILD_S


@dataclass(frozen=True)
class Standing:
    """Where things stand, as boxes."""

    just_now: np.ndarray  # something odd settled there in this clip
    lately: np.ndarray  # something odd and settled was there a moment ago
    still: np.ndarray  # any look that has stood there shows in this clip


@dataclass(frozen=True)
class _Glimpse:
    seen_s: int
    patches: dict[str, Patches]
    haze: float  # how much farther than it should be the whole picture is from normal, in squared distance


@dataclass
class RecentMemory:
    """It starts empty. It counts time by the footage that it is shown, so it can pass to another connection.

    Its fields are replaced and never changed, so a shallow copy keeps it as it was.
    """

    fit: str = ""  # the id of the model whose vectors it holds
    looks: dict[str, Looks] = field(default_factory=dict)
    seen_s: int = 0
    earlier: tuple[_Glimpse, ...] = ()
    from_segment: int = 0  # it has seen the segments before this one already

    def excuse(
        self, scorer: Scorer, span: Span, measures: dict[str, Measure], condition: Condition, threshold: float
    ) -> tuple[dict[str, Measure], Standing]:
        """The measures in the light of what has stood still. Once a second it learns from them, if it can see.

        The threshold only decides what is odd enough to be said to stand. No score depends on it.
        """
        state = scorer.state
        if state.id != self.fit:
            self.fit, self.looks, self.earlier = state.id, {}, ()
        excused, shows, still = dict(measures), {}, NO_BOXES
        for name, looks in self.looks.items():
            measure = measures[name]
            if len(looks.boxes) and len(rows := measure.unusual):
                table = distances_in_place(measure.patches[rows], looks)
                excused[name] = measure.excused(rows, table[:, looks.counts].min(axis=1, initial=np.inf))
                shows[name] = showing(measure, rows, table)
                if name == state.look.name:
                    still = measure.patches.boxes[rows[shows[name][:, looks.stood_s > 0].any(axis=1)]]

        if haze := min((glimpse.haze for glimpse in self._before()[-2:]), default=0):
            look = measures[state.look.name]
            cleared = np.sqrt(np.maximum(look.distances**2 - haze, 0))
            excused[state.look.name] = excused[state.look.name].excused(slice(None), cleared)
        for signal in (signal for signal in state.signals if signal.lingers):
            # At a settled thing's edge, some patches stand too seldom to settle by themselves.
            things = [
                self.looks[name].shown(math.inf) for name in (state.look.name, signal.name) if name in self.looks
            ]
            measure = excused[signal.name]
            if things and len(rows := measure.unusual):
                at_edge = (gaps(measure.patches.boxes[rows, None], np.concatenate(things)) < 0).any(axis=1)
                excused[signal.name] = measure.excused(rows[at_edge])

        seconds, settled = math.floor(span.end_s) - math.floor(span.start_s), []
        if seconds > 0 and condition.sees and span.stamps[0].segment.number >= self.from_segment:
            settled = self._learn(
                state, seconds, measures, excused, shows, MILD_S if condition.is_new else SETTLE_S
            )
            if not self.earlier or self.seen_s - self.earlier[-1].seen_s >= MILD_S / 2:
                patches = {signal.name: measures[signal.name].patches for signal in state.signals if signal.settles}
                glimpse = _Glimpse(self.seen_s, patches, _haze(scorer, measures[state.look.name]))
                self.earlier = (*self.earlier[-2:], glimpse)
        least, lately = RELEASE * threshold, NO_BOXES
        dropped = [measure.seen.settled for measure in measures.values()]
        just_now = np.concatenate([*dropped, *(looks.boxes[looks.levels >= least] for looks in settled)])
        if own := self.looks.get(state.look.name):
            lately = own.shown(least)
        return excused, Standing(just_now, lately, still)

    def _learn(
        self,
        state: State,
        seconds: int,
        measures: dict[str, Measure],
        excused: dict[str, Measure],
        shows: dict[str, np.ndarray],
        odd_s: float,
    ) -> list[Looks]:
        """Returns the looks that have just come to count."""
        self.seen_s += seconds
        just_now: list[Looks] = []
        for signal in (signal for signal in state.signals if signal.settles):
            name, parts = signal.name, []
            measure, is_waiting = measures[name], np.zeros(len(measures[name].unusual), bool)
            if (looks := self.looks.get(name)) and len(looks.boxes):
                table = shows.get(name, np.zeros((len(is_waiting), len(looks.boxes)), bool))
                is_waiting |= table[:, ~looks.counts].any(axis=1)
                shown = np.count_nonzero(table, axis=0) > 0
                if signal.lingers:
                    # While a passer-by hides its place, it is taken to be as it was.
                    shown |= (looks.unseen_s == 0) & ~same_place(looks.boxes, measure.patches.boxes).any(axis=1)
                aged, settled = looks.aged(shown, seconds, MILD_S)
                parts, just_now = [aged], [*just_now, settled]
            if len(rows := np.intersect1d(measure.unusual[~is_waiting], excused[name].unusual)):
                levels = _levels(state, signal, excused, rows)
                mild_s = np.where(self._was_so_before(name, measure, rows), 0, MILD_S)
                parts.append(Looks.new(measure.patches[rows], levels, np.where(np.isinf(levels), odd_s, mild_s)))
            if parts:
                joined = sum(parts[1:], parts[0])
                latest = np.sort(np.argsort(joined.unseen_s, kind="stable")[:MOST_LOOKS])
                self.looks = self.looks | {name: joined[latest]}
        return just_now

    def _before(self) -> tuple[_Glimpse, ...]:
        """None until they reach back for as long as something a little new has to stand."""
        return self.earlier if self.earlier and self.seen_s - self.earlier[0].seen_s >= MILD_S else ()

    def _was_so_before(self, name: str, measure: Measure, rows: np.ndarray) -> np.ndarray:
        tables = [distances_in_place(measure.patches[rows], glimpse.patches[name]) for glimpse in self._before()]
        shown = [showing(measure, rows, table).any(axis=1) for table in tables]
        return np.all(shown, axis=0) if shown else np.zeros(len(rows), bool)


def _haze(scorer: Scorer, look: Measure) -> float:
    """Noise, fog or a new light makes everything less familiar, and passers-by with it."""
    if not scorer.state.look.covers_picture or not len(look.unusual):
        return 0
    background = scorer.indexes[scorer.state.look.name].typical(look.patches.vectors)
    return max(0, background**2 - (CLEAR * look.usual) ** 2)


def _levels(state: State, signal: Signal, measures: dict[str, Measure], rows: np.ndarray) -> np.ndarray:
    """Infinite for the patches that are odd, and not just a little new."""
    levels = state.level(signal, measures[signal.name].distances[rows])
    own = float(state.level(signal, np.array(measures[signal.name].distance)))
    highest = state.levels(0 if s.is_fault else measures[s.name].distance for s in state.signals)
    # Several signals can raise an event together, where none would alone.
    leads = (levels >= max(MILD, own) / 2) & (highest.sum() >= 2 * RELEASE)
    return np.where((levels >= MILD) | leads, np.inf, levels)
