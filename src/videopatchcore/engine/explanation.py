"""Where and why: an event's box, heat and nearest normal patch, from the clip at its peak."""

from dataclasses import dataclass

import numpy as np

from ..signals.patches import WHOLE_FRAME
from ..signals.signal import Contrast
from ..video.frame import Size
from .boxes import around, gaps, same_place
from .event import Box, Heat, Nearest
from .measure import Measure
from .scorer import Scorer

# The box takes in regions that touch it and reach this share of the highest level.
NEARLY_AS_HIGH = 0.7


@dataclass(frozen=True)
class Explanation:
    box: Box
    heat: dict[str, Heat]
    nearest: Nearest | None
    contrast: Contrast | None


def explain(scorer: Scorer, measures: dict[str, Measure], cause: str, size: Size, *, is_crowd: bool) -> Explanation:
    """A cause that is no signal is everywhere."""
    heat, oddest = {}, None
    parts = measures[cause].seen.parts if cause in measures else None
    for signal in scorer.state.signals:
        seen, distances = measures[signal.name].seen, measures[signal.name].distances
        patches = seen.query
        # The search leaves out what is unremarkable. On a map of the picture that is 0, unless it gives the box.
        if (seen.places is None or (signal.is_look and parts is not None)) and not distances.all():
            distances = np.where(distances > 0, distances, scorer.indexes[signal.name].distances(patches.vectors))
        heat[signal.name] = _by_region(patches.boxes, scorer.state.level(signal, distances))
        if signal.name == cause and len(distances):
            oddest = patches.vectors[distances.argmax()]
    box = WHOLE_FRAME[0]
    if parts is not None:
        look = heat[scorer.state.look.name]
        own = same_place(look.boxes, parts).any(axis=1)
        box = _hottest(Heat(look.boxes[own], look.levels[own]), is_crowd)
    elif cause in heat:
        box = _hottest(heat[cause], is_crowd)
    left, top, right, bottom = (box * np.tile(size, 2)).round().astype(int).tolist()

    nearest = contrast = None
    if oddest is not None and (row := scorer.indexes[cause].nearest(oddest)) is not None:
        bank = scorer.indexes[cause].bank
        source = scorer.state.source(int(bank.sources[row]))
        x1, y1, x2, y2 = (round(value, 4) for value in (bank.boxes[row] if parts is None else box).tolist())
        nearest = Nearest(source.id, source.video, round(float(bank.times_s[row]), 3), (x1, y1, x2, y2))
        contrast = scorer.state.signal(cause).contrast(oddest, bank.vectors[row])
    return Explanation((left, top, right, bottom), heat, nearest, contrast)


def _by_region(boxes: np.ndarray, levels: np.ndarray) -> Heat:
    regions, region_of = np.unique(boxes, axis=0, return_inverse=True)
    highest = np.full(len(regions), -np.inf, np.float32)
    np.maximum.at(highest, region_of.ravel(), levels)
    return Heat(regions, highest)


def _hottest(heat: Heat, is_crowd: bool) -> np.ndarray:
    if not len(heat.levels):
        return np.array([0, 0, 1, 1])
    inside = np.arange(len(heat.levels)) == heat.levels.argmax()
    if is_crowd:
        inside |= heat.levels >= NEARLY_AS_HIGH * min(1, heat.levels.max())
    hot = heat.levels >= NEARLY_AS_HIGH * heat.levels.max()
    while True:
        touching = (gaps(heat.boxes[:, None], heat.boxes[inside]) <= 0).any(axis=1)
        if not (hot & touching & ~inside).any():
            return around(heat.boxes[inside])
        inside |= hot & touching
