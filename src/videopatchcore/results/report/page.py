"""Filling in the page."""

import itertools
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from ...engine.event import Event
from ...model.state import State
from ...signals.causes import causes
from ...version import __version__
from ...video.segment import NOT_RECORDED
from ..folder import MEDIA, PAGE
from ..summary import Summary
from ..wording import duration, not_judged, position, stretch, when
from .media import clip_stretch

MOST_BINS = 300_000
MOST_OBJECTS = 24


def write_page(
    folder: Path,
    summary: Summary,
    state: State,
    threshold: float,
    learn_command: Callable[[Event], str],
) -> None:
    media = set(os.listdir(folder / MEDIA))  # noqa: PTH208
    names = _short_names(list(summary.curves))
    places = {video: place for place, video in enumerate(summary.curves)}
    share = min(1.0, MOST_BINS / max(1, sum(map(len, summary.curves.values()))))
    videos: list[dict[str, Any]] = [
        {"name": names[video], "path": video, "unseen": [], **curves.packed(share, threshold)}
        for video, curves in summary.curves.items()
    ]
    for gap in summary.unseen:
        entry = videos[places[gap.video]] if gap.video in places else None
        # A hole between two files belongs to neither's curve.
        if entry and (gap.reason != NOT_RECORDED or gap.end_s < entry["seconds"]):
            entry["unseen"].append([gap.start_s, gap.end_s])

    def describe(number: int, event: Event) -> dict[str, Any]:
        files = {kind: f"{number}-{kind}.jpg" for kind in ("thumb", "heat", "region", "normal")}
        files["clip"] = f"{number}.mp4"
        nearest, offset_s = event.nearest, event.times.start_s - event.start_s
        return {
            "video": places[event.video],
            "endVideo": places[event.end_video or event.video],
            "endsAt": event.end_s,
            "start": event.start_s,
            "end": event.times.end_s - offset_s,
            "score": event.peak_score,
            "cause": event.cause,
            "settled": event.settled,
            "when": when(event),
            "begins": when(event).partition(" to ")[0],
            "lasts": duration(event.times.end_s - event.times.start_s),
            "peak": position(event.peak_s) + (f" of {names[event.peak_video]}" if event.peak_video else ""),
            "clipStart": clip_stretch(event)[0] - offset_s,
            "media": {kind: f"{MEDIA}/{file}" for kind, file in files.items() if file in media},
            "levels": [round(float(heat.levels.max(initial=0)), 2) for heat in event.heat.values()],
            "nearest": nearest and f"{nearest.video} at {position(nearest.time_s)}",
            "contrast": event.contrast.text if event.contrast else "",
            "objects": _objects(event),
            "learn": learn_command(event),
        }

    events = [describe(number, event) for number, event in enumerate(summary.ranked(), 1)]
    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    environment.filters |= {"duration": duration}
    environment.globals["stretch"] = stretch
    page = environment.get_template("page.html").render(
        data={
            "threshold": threshold,
            "memories": state.names,
            "faults": [signal.name for signal in state.signals if signal.is_fault],
            "causes": causes(state.signals),
            "videos": videos,
            "events": events,
        },
        summary=summary,
        not_judged=summary.speed_not_judged and not_judged(summary.speed_not_judged),
        seconds=sum(video["seconds"] for video in videos),
        scored_at=time.strftime("%Y-%m-%d %H:%M %Z"),
        preset=state.preset,
        version=__version__,
    )
    (folder / PAGE).write_text(page, "utf-8", "backslashreplace")


def _objects(event: Event) -> list[list[float]]:
    """For the published method: each object's box, then its spatial and temporal level, highest first."""
    if "spatial" not in event.heat:
        return []
    spatial, temporal = event.heat["spatial"], event.heat["temporal"]
    table = np.column_stack([spatial.boxes, spatial.levels, temporal.levels]).astype(float)
    return table[np.argsort(-table[:, 4:].sum(axis=1))][:MOST_OBJECTS].round(3).tolist()


def _short_names(paths: Sequence[str]) -> dict[str, str]:
    """Without the folders that all share, which keeps different paths different."""
    parts = [Path(path).parts or (path,) for path in paths]
    columns = zip(*(each[:-1] for each in parts), strict=False)
    shared = len(list(itertools.takewhile(lambda names: len(set(names)) == 1, columns)))
    return {path: str(Path(*each[shared:])) for path, each in zip(paths, parts, strict=True)}
