"""One video's observations to its part of each memory."""

from collections.abc import Iterable

from ..errors import InputError
from ..extractors.camera import CAMERA
from ..extractors.patches import Observation, Patches
from ..memory.bank import Bank
from ..memory.builder import BankBuilder
from ..progress import Advance
from ..settings import Capacity, Settings
from ..video.source import Video
from .state import Source, bank_names

VIEWS = Capacity(rows=256)


def new_builders(settings: Settings, capacity: Capacity) -> dict[str, BankBuilder]:
    return {name: BankBuilder(VIEWS if name == CAMERA else capacity) for name in bank_names(settings)}


def memorize(
    video: Video,
    source_id: int,
    observations: Iterable[Observation],
    builders: dict[str, BankBuilder],
    advance: Advance,
) -> Source:
    first = last = None
    frames, seconds = 0, 0.0
    previous: dict[str, Patches] = {}
    for seen in observations:
        patches = seen.memorize
        time_s = float(seen.span.times_s[seen.span.key])
        for name, builder in builders.items():
            if patches[name] is not previous.get(name):
                builder.add(Bank.of(patches[name].vectors, patches[name].boxes, source_id, time_s))
        previous = patches
        first, last = first or seen.span, seen.span
        frames, seconds = frames + len(last.indices), seconds + last.duration_s
        advance(last.duration_s)
    if first is None or last is None:
        raise InputError(f"{video.name} has no frames in the stretch that was asked for.")
    return Source(
        source_id,
        "fit",
        video.name,
        str(video.path.resolve()) if video.path else None,
        video.fingerprint(),
        first.start_s,
        last.end_s,
        frames,
        frames / seconds,
    )
