"""Filling in the page."""

import itertools
import math
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from ...model.results import Event
from ...model.state import State
from ...version import __version__
from ..summary import Summary
from ..wording import CAUSES, clock, duration
from .media import clip_stretch

PAGE = "report.html"
MEDIA = "report-media"
MOST_BINS = 300_000
MOST_OBJECTS = 24


def write_page(
    folder: Path,
    summary: Summary,
    state: State,
    threshold: float,
    learn_command: Callable[[float, float, str], str],
) -> None:
    media = set(os.listdir(folder / MEDIA))  # noqa: PTH208
    names = _short_names(list(summary.timelines))
    places = {video: place for place, video in enumerate(summary.timelines)}
    share = min(1.0, MOST_BINS / max(1, sum(map(len, summary.timelines.values()))))
    videos: list[dict[str, Any]] = [
        {"name": names[video], "path": video, "unseen": [], **timeline.packed(share, threshold)}
        for video, timeline in summary.timelines.items()
    ]
    for gap in summary.unseen:
        if gap.video in places:
            entry = videos[places[gap.video]]
            entry["unseen"].append([gap.start_s, gap.end_s])

    def describe(number: int, event: Event) -> dict[str, Any]:
        files = {kind: f"{number}-{kind}.jpg" for kind in ("thumb", "heat", "region", "normal")}
        files["clip"] = f"{number}.mp4"
        nearest = event.nearest
        return {
            "video": places[event.video],
            "start": event.start_s,
            "end": event.end_s,
            "score": event.peak_score,
            "cause": event.cause,
            "when": f"{clock(event.start_s)} to {clock(event.end_s)}",
            "lasts": duration(event.end_s - event.start_s),
            "peak": clock(event.peak_s),
            "clipStart": clip_stretch(event)[0],
            "media": {kind: f"{MEDIA}/{file}" for kind, file in files.items() if file in media},
            "levels": [round(float(heat.levels.max(initial=0)), 2) for heat in event.heat.values()],
            "nearest": nearest and f"{nearest.video} at {clock(nearest.time_s)}",
            "objects": _objects(event),
            "learn": learn_command(
                math.floor(event.start_s * 100) / 100, math.ceil(event.end_s * 100) / 100, event.video
            ),
        }

    events = [describe(number, event) for number, event in enumerate(summary.ranked(), 1)]
    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    environment.filters |= {"clock": clock, "duration": duration}
    page = environment.get_template("page.html").render(
        data={
            "threshold": threshold,
            "memories": list(state.banks),
            "causes": CAUSES,
            "videos": videos,
            "events": events,
        },
        summary=summary,
        seconds=sum(video["seconds"] for video in videos),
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
