"""Which source is watched with which model, and under what name."""

import itertools
from collections import Counter
from pathlib import Path

from ..backends.backend import Backend
from ..errors import InputError, UsageError
from ..video.clock import Clock
from ..video.inputs import DEFAULT_FPS, Footage
from ..video.joins import find_timelines
from ..video.segment import Segment
from ..video.stream import Stream, find_sources
from ..video.timeline import Entry, Timeline
from .camera import Assignment
from .config import Config, Options
from .messages import slug
from .model_file import WatchedModel


def of_model(model: WatchedModel, footage: Footage, options: Options) -> list[Assignment]:
    seen: Counter[str] = Counter()
    assignments = []
    for source in itertools.chain(*_sources(footage, model, options)):
        name = source.name if isinstance(source, Stream) else source.entries[0].video.name
        seen[slug(name)] += 1
        name += f" #{count}" if (count := seen[slug(name)]) > 1 else ""
        assignments.append(Assignment(name, source, model, options))
    return assignments


def of_config(config: Config, backend: Backend) -> list[Assignment]:
    if len({slug(name) for name in config.cameras}) < len(config.cameras):
        raise UsageError("Cameras' names must differ in more than their spaces and punctuation.")
    models: dict[Path, WatchedModel] = {}
    assignments = []
    for name, entry in config.cameras.items():
        if (path := entry.model.resolve()) not in models:
            models[path] = WatchedModel.of_file(entry.model, backend, may_be_missing=bool(entry.learn_for))
        sources, unreadable = _sources(entry.source, models[path], config)
        if len(sources) > 1:
            raise UsageError(f"The source of the camera {name!r} holds several videos that are not one timeline.")
        named = [(name, source) for source in sources]
        named += [(f"{name}: {part.entries[0].video.name}" if sources else name, part) for part in unreadable]
        assignments += [Assignment(*pair, models[path], entry) for pair in named]
    return assignments


def _sources(
    footage: Footage, model: WatchedModel, options: Options
) -> tuple[list[Stream | Timeline], list[Timeline]]:
    """Then the files that cannot be opened. Each fails when its turn comes, and the others are still watched."""
    clock = Clock.of(options.timezone, options.clock, options.join)
    usual_fps = model.scorer.state.fps if model.scorer else DEFAULT_FPS
    streams, videos, failed = find_sources(footage, options.fps, usual_fps, clock.zone)
    if failed:
        raise InputError(" ".join(failed.values()))
    timelines, refused = find_timelines(videos, clock)
    unreadable = [Timeline([Entry(v, Segment(v.name), 0, 1)]) for v in videos if v.name in refused]
    return [*streams, *timelines], unreadable
