"""An event as the store keeps it."""

from typing import Any

import numpy as np

from ..engine.event import Event

MOST_OBJECTS = 24
LEAST_SHARE = 0.02


def summary_of(event: Event) -> dict[str, Any]:
    names = "video", "start", "start_s", "end_video", "end_s", "peak_score", "cause", "settled"
    return event.record(*names, digits=3) | {"lasts_s": round(event.times.end_s - event.times.start_s, 3)}


def details_of(event: Event, clip: tuple[float, float] | None) -> dict[str, Any]:
    """`clip` is the stretch of the timeline that its clip shows."""
    nearest = event.nearest
    return event.record("end", "peak_video", "peak_s", "box", digits=3) | {
        "reasons": {name: round(share, 3) for name, share in event.reasons.items() if share >= LEAST_SHARE},
        "nearest": nearest and {"video": nearest.video, "time_s": nearest.time_s},
        "contrast": event.contrast and event.contrast.text,
        "objects": _objects(event),
        "clip_s": clip and [round(time_s - event.times.start_s, 3) for time_s in clip],
    }


def _objects(event: Event) -> list[list[float]]:
    """For the published method: each object's box, then its spatial and temporal level, highest first."""
    if "spatial" not in event.heat:
        return []
    spatial, temporal = event.heat["spatial"], event.heat["temporal"]
    table = np.column_stack([spatial.boxes, spatial.levels, temporal.levels]).astype(float)
    return table[np.argsort(-table[:, 4:].sum(axis=1))][:MOST_OBJECTS].round(3).tolist()
