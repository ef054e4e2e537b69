"""Where and why: an event's box, cause and nearest normal patch, from the clip at its peak."""

from dataclasses import asdict

import numpy as np

from ..extractors.patches import Observation
from ..scoring.calibration import Scale
from ..scoring.hysteresis import Episode
from .results import Event, Heat, Nearest
from .state import State

# The box takes in regions that touch it and reach this share of the highest level.
NEARLY_AS_HIGH = 0.7


def explain(
    video: str, episode: Episode, peak: Observation, cause: str, track: np.ndarray, state: State, scale: Scale
) -> Event:
    heat, nearest = {}, None
    for column, (name, bank) in enumerate(state.banks.items()):
        patches = peak.query[name]
        distances = np.zeros((len(patches.vectors), len(state.banks)))
        distances[:, column] = bank.distances(patches.vectors)
        heat[name] = _by_region(patches.boxes, scale.levels(distances)[:, column])
        if name == cause and len(distances):
            row = bank.nearest(patches.vectors[distances[:, column].argmax()])
            if row is not None:
                source = state.source(int(bank.sources[row]))
                x1, y1, x2, y2 = (round(value, 4) for value in bank.boxes[row].tolist())
                nearest = Nearest(source.id, source.video, round(float(bank.times_s[row]), 3), (x1, y1, x2, y2))
    left, top, right, bottom = (_hottest(heat[cause]) * np.tile(peak.span.size, 2)).round().astype(int).tolist()
    return Event(
        video,
        **asdict(episode),
        peak_s=float(peak.span.times_s[peak.span.key]),
        peak_frame=int(peak.span.indices[peak.span.key]),
        box=(left, top, right, bottom),
        cause=cause,
        nearest=nearest,
        heat=heat,
        track=track,
    )


def _by_region(boxes: np.ndarray, levels: np.ndarray) -> Heat:
    regions, region_of = np.unique(boxes, axis=0, return_inverse=True)
    highest = np.full(len(regions), -np.inf, np.float32)
    np.maximum.at(highest, region_of.ravel(), levels)
    return Heat(regions, highest)


def _hottest(heat: Heat) -> np.ndarray:
    if not len(heat.levels):
        return np.array([0, 0, 1, 1])
    inside = np.arange(len(heat.levels)) == heat.levels.argmax()
    hot = heat.levels >= NEARLY_AS_HIGH * heat.levels.max()
    low, high = heat.boxes[:, :2], heat.boxes[:, 2:]
    while True:
        touching = ((low[:, None] <= high[inside]) & (high[:, None] >= low[inside])).all(axis=2).any(axis=1)
        if not (hot & touching & ~inside).any():
            return np.concatenate([low[inside].min(axis=0), high[inside].max(axis=0)])
        inside |= hot & touching
