"""A clip's measures in the light of the lessons, and of what came before it on its timeline."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..video.clips import Span
from .heat import level_maps
from .light import Condition, LightWatcher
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

    def add(self, scorer: Scorer, seen: Observation[Measure]) -> MeasuredClip:
        state, before = scorer.state, replace(self._recent)
        measures, sees = scorer.taught.excuse(seen.results), True
        for signal in state.signals:
            if signal.is_fault and state.level(signal, np.array((view := measures[signal.name]).distance)) >= 1:
                # The first fault explains the others: a covered camera's picture is frozen too.
                if sees and state.is_blind(signal, view.distance, seen.thumbnail):
                    sees = False
                else:
                    measures[signal.name] = view.excused(slice(None))
        condition = self.light.add(seen.span, seen.thumbnail, state.basis.mask, sees=sees)
        measures, standing = self._recent.excuse(scorer, seen.span, measures, condition, self._threshold)
        look = measures[state.look.name]
        if look.distance < look.farthest:
            # What made the picture unusual as a whole is excused as far as its oddest part is.
            for signal in state.signals:
                if not signal.is_fault and (whole := measures[signal.name]).patches.are_placeless:
                    lowered = seen.results[signal.name].distances * (look.distance / look.farthest) ** 2
                    measures = measures | {signal.name: whole.excused(slice(None), lowered)}
        levels = state.levels(measure.distance for measure in measures.values())
        return MeasuredClip(seen.span, scorer, measures, levels, seen.thumbnail, condition, standing, before)
