"""A clip's measures in the light of what has stood still."""

import math
from dataclasses import dataclass

import numpy as np

from ..model.state import State
from ..signals.patches import NO_BOXES
from .boxes import gaps
from .looks import Looks, distances_in_place, showing
from .measure import Measure


@dataclass(frozen=True)
class Excuses:
    measures: dict[str, Measure]
    shows: dict[str, np.ndarray]  # by signal: its unusual patches x its looks
    still: np.ndarray  # the boxes in which a look shows that has stood there


class Excuser:
    """For one timeline. In a quiet picture, most clips ask what the last one asked."""

    def __init__(self) -> None:
        self._tables: dict[str, tuple[Measure, np.ndarray, np.ndarray]] = {}  # with the looks' vectors
        self._asked: list[object] = []
        self._answer = Excuses({}, {}, NO_BOXES)

    def of(self, state: State, measures: dict[str, Measure], looks: dict[str, Looks], haze: float) -> Excuses:
        """`haze` is how much farther than it should be the whole picture is from normal, in squared distance."""
        own = {signal.name: measures[signal.name] for signal in state.signals if signal.settles}
        asked = [looks, haze, *own.values()]
        if len(asked) != len(self._asked) or any(
            new is not old for new, old in zip(asked, self._asked, strict=True)
        ):
            self._asked, self._answer = asked, self._excuses(state, own, looks, haze)
        return Excuses(measures | self._answer.measures, self._answer.shows, self._answer.still)

    def _excuses(self, state: State, measures: dict[str, Measure], looks: dict[str, Looks], haze: float) -> Excuses:
        excused, shows, still, look = dict(measures), {}, NO_BOXES, state.look.name
        for name, own in looks.items():
            measure = measures[name]
            if len(own.boxes) and len(rows := measure.unusual):
                table = self._table(name, measure, own)
                excused[name] = measure.excused(rows, np.where(own.counts, table, np.inf).min(axis=1))
                shows[name] = showing(measure, rows, table)
                if name == look:
                    still = measure.patches.boxes[rows[(shows[name] & (own.stood_s > 0)).any(axis=1)]]
        if haze:
            cleared = np.sqrt(np.maximum(measures[look].distances ** 2 - haze, 0))
            excused[look] = excused[look].excused(slice(None), cleared)
        for name in (signal.name for signal in state.signals if signal.lingers):
            excused[name] = _without_edges(excused[name], [looks[each] for each in (look, name) if each in looks])
        return Excuses(excused, shows, still)

    def _table(self, name: str, measure: Measure, looks: Looks) -> np.ndarray:
        last = self._tables.get(name)
        if not last or last[0] is not measure or last[1] is not looks.vectors:
            table = distances_in_place(measure.patches[measure.unusual], looks)
            last = self._tables[name] = measure, looks.vectors, table
        return last[2]


def _without_edges(measure: Measure, looks: list[Looks]) -> Measure:
    """At a settled thing's edge, some patches stand too seldom to settle by themselves."""
    if not looks or not len(rows := measure.unusual):
        return measure
    things = np.concatenate([each.shown(math.inf) for each in looks])
    return measure.excused(rows[(gaps(measure.patches.boxes[rows, None], things) < 0).any(axis=1)])
