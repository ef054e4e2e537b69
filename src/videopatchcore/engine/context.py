"""A clip's measures in the light of the lessons, and of what came before it on its timeline."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..model.state import State
from ..signals.patches import NO_BOXES
from ..video.clips import Span
from .excuses import Excuser, Excuses
from .heat import level_maps
from .hysteresis import RELEASE
from .light import Condition, LightWatcher
from .looks import Looks
from .measure import Measure
from .observer import Observation
from .recent import RecentMemory, Standing
from .scorer import Scorer


@dataclass(frozen=True)
class MeasuredClip:
    span: Span
    scorer: Scorer
    measures: dict[str, Measure]
    levels: np.ndarray  # by signal, before smoothing
    thumbnail: np.ndarray
    condition: Condition
    standing: Standing
    recent: RecentMemory  # as it was before this clip

    @cached_property
    def maps(self) -> np.ndarray:
        return level_maps(self.scorer.state, self.measures)


class Context:
    def __init__(self, recent: RecentMemory, threshold: float) -> None:
        self._threshold = threshold
        self.light = LightWatcher()
        self._recent = recent
        self._excuser = Excuser()

    def add(self, scorer: Scorer, seen: Observation[Measure]) -> MeasuredClip:
        state, before = scorer.state, replace(self._recent)
        measures, sees = scorer.taught.excuse(seen.results), True
        for signal, level in zip(state.signals, state.levels(m.distance for m in measures.values()), strict=True):
            if signal.is_fault and level >= 1:
                view = measures[signal.name]
                # The first fault explains the others: a covered camera's picture is frozen too.
                if sees and state.is_blind(signal, view.distance, seen.thumbnail):
                    sees = False
                else:
                    measures[signal.name] = view.excused(slice(None))
        condition = self.light.add(seen.span, seen.thumbnail, state.basis.mask, sees=sees)
        self._recent.of_model(state)
        excuses = self._excuser.of(state, measures, self._recent.looks, self._recent.haze)
        settled = self._recent.learn(scorer, seen.span, measures, excuses, condition)
        standing, measures = self._standing(state, measures, excuses, settled), excuses.measures
        look = measures[state.look.name]
        if look.distance < look.farthest:
            # What made the picture unusual as a whole is excused as far as its oddest part is.
            for signal in state.signals:
                if not signal.is_fault and (whole := measures[signal.name]).patches.are_placeless:
                    lowered = seen.results[signal.name].distances * (look.distance / look.farthest) ** 2
                    measures = measures | {signal.name: whole.excused(slice(None), lowered)}
        levels = state.levels(measure.distance for measure in measures.values())
        return MeasuredClip(seen.span, scorer, measures, levels, seen.thumbnail, condition, standing, before)

    def _standing(
        self, state: State, measures: dict[str, Measure], excuses: Excuses, settled: list[Looks]
    ) -> Standing:
        """The threshold only decides what is odd enough to be said to stand. No score depends on it."""
        least, own = RELEASE * self._threshold, self._recent.looks.get(state.look.name)
        dropped = [measure.seen.settled for measure in measures.values()]
        just_now = np.concatenate([*dropped, *(looks.boxes[looks.levels >= least] for looks in settled)])
        return Standing(just_now, own.shown(least) if own else NO_BOXES, excuses.still)
