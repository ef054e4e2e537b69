"""What has lately stood still in each place, and so no longer counts as unusual there."""

import math
from dataclasses import dataclass, field

import numpy as np

from ..model.state import State
from ..signals.patches import Patches
from ..signals.signal import Signal
from ..video.clips import Span
from .boxes import same_place
from .excuses import Excuses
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

    def of_model(self, state: State) -> None:
        if state.id != self.fit:
            self.fit, self.looks, self.earlier = state.id, {}, ()

    @property
    def haze(self) -> float:
        return min((glimpse.haze for glimpse in self._before()[-2:]), default=0)

    def learn(
        self, scorer: Scorer, span: Span, measures: dict[str, Measure], excuses: Excuses, condition: Condition
    ) -> list[Looks]:
        """Once a second, if the camera can see. Returns the looks that have just come to count."""
        state, seconds = scorer.state, math.floor(span.end_s) - math.floor(span.start_s)
        if seconds <= 0 or not condition.sees or span.stamps[0].segment.number < self.from_segment:
            return []
        settled = self._age(state, seconds, measures, excuses, MILD_S if condition.is_new else SETTLE_S)
        if not self.earlier or self.seen_s - self.earlier[-1].seen_s >= MILD_S / 2:
            patches = {signal.name: measures[signal.name].patches for signal in state.signals if signal.settles}
            look, last = measures[state.look.name], self.earlier[-1] if self.earlier else None
            haze = last.haze if last and last.patches[state.look.name] is look.patches else _haze(scorer, look)
            self.earlier = (*self.earlier[-2:], _Glimpse(self.seen_s, patches, haze))
        return settled

    def _age(
        self, state: State, seconds: int, measures: dict[str, Measure], excuses: Excuses, odd_s: float
    ) -> list[Looks]:
        excused, shows = excuses.measures, excuses.shows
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
            rows = measure.unusual[~is_waiting]
            if len(rows := rows[excused[name].distances[rows] > measure.usual]):
                levels = _levels(state, signal, excused, rows)
                mild_s = np.where(self._was_so_before(name, measure, rows), 0, MILD_S)
                parts.append(Looks.new(measure.patches[rows], levels, np.where(np.isinf(levels), odd_s, mild_s)))
            if parts:
                joined = sum(parts[1:], parts[0])
                if len(joined.boxes) > MOST_LOOKS:
                    joined = joined[np.sort(np.argsort(joined.unseen_s, kind="stable")[:MOST_LOOKS])]
                self.looks = self.looks | {name: joined}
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
    background = scorer.indexes[scorer.state.look.name].typical(look.patches.vectors, CLEAR * look.usual)
    return max(0, background**2 - (CLEAR * look.usual) ** 2)


def _levels(state: State, signal: Signal, measures: dict[str, Measure], rows: np.ndarray) -> np.ndarray:
    """Infinite for the patches that are odd, and not just a little new."""
    levels = state.level(signal, measures[signal.name].distances[rows])
    own = float(state.level(signal, np.array(measures[signal.name].distance)))
    highest = state.levels(0 if s.is_fault else measures[s.name].distance for s in state.signals)
    # Several signals can raise an event together, where none would alone.
    leads = (levels >= max(MILD, own) / 2) & (highest.sum() >= 2 * RELEASE)
    return np.where((levels >= MILD) | leads, np.inf, levels)
