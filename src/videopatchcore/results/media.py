"""One event's clip and pictures, for recordings and cameras alike."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from ..engine.event import Event
from ..errors import InputError
from ..model.state import State, footage_of
from ..video.writing import video_writer
from .drawing import MARK, USUAL, Picture, arrow, close_up, jpeg, mark, region_at, shown_size, with_heat

LONGEST_CLIP_S = 15.0
LEAD_OUT_S = 1.0
CLIP_FPS = 15
# A movement's close-up plays from this long before its moment until as long after.
AROUND_S = 0.6


@contextmanager
def clip_writer(path: Path, event: Event, first: Picture, longest: int) -> Iterator[Callable[[Picture], None]]:
    """Yield a function that appends a picture with the event's box on it. `first` has to be appended too."""
    size, written_s = shown_size(first, longest), -np.inf

    def append(picture: Picture) -> None:
        nonlocal written_s
        if picture.at_s - written_s >= 0.9 / CLIP_FPS:
            pixels, written_s = picture.rgb(size), picture.at_s
            if (box := region_at(event, picture.at_s, _box(event, picture))) is not None:
                mark(pixels, box)
            write(pixels, picture.at_s - first.at_s)

    with video_writer(path, size, CLIP_FPS, marked=True) as write:
        yield append


def marked(event: Event, peak: Picture, longest: int) -> bytes:
    return jpeg(mark(peak.rgb(shown_size(peak, longest)), _box(event, peak)))


class Stills:
    """They go to `folder`, under the event's id and never under anything that the user named."""

    def __init__(self, folder: Path, state: State, threshold: float) -> None:
        self._folder = folder
        self._state = state
        self._threshold = threshold

    def thumb(self, event: Event, peak: Picture) -> Path:
        return self._save(f"{event.id}-thumb.jpg", marked(event, peak, 240))

    def reach_s(self, event: Event) -> float:
        """How much before and after its peak an event's close-ups show."""
        return AROUND_S * (event.cause in self._state.names and self._state.signal(event.cause).is_movement)

    def write(self, event: Event, around: Sequence[Picture]) -> dict[str, Path]:
        """By kind. `around` has the peak, and what is within reach of it."""
        peak = min(around, key=lambda picture: abs(picture.at_s - event.times.peak_s))
        heat = with_heat(peak.rgb(shown_size(peak, 800)), event.heat.values(), self._threshold)
        files = {"thumb": self.thumb(event, peak), "heat": self._save(f"{event.id}-heat.jpg", jpeg(heat))}
        box, moves = _box(event, peak), self.reach_s(event) > 0
        width = max(0.4 if moves else 0.22, 1.4 * max((box[2] - box[0]) * peak.aspect, box[3] - box[1]))
        files["region"] = self._close_up(event, "region", around if moves else [peak], box, width)
        if event.nearest and (normal := self._normal(event)):
            files["normal"] = self._close_up(event, "normal", normal, np.array(event.nearest.box), width)
        return files

    def _normal(self, event: Event) -> list[Picture]:
        """Nothing if that footage has gone, or belongs to a model that has been replaced since."""
        nearest, reach_s, found = event.nearest, self.reach_s(event), list[Picture]()
        assert nearest
        stretch = max(0, nearest.time_s - reach_s - 0.01), nearest.time_s + (reach_s or 0.5)
        for source in self._state.sources:
            if (source.id, source.video) == (nearest.source, nearest.video):
                with suppress(InputError, OSError):
                    for frame in footage_of(source).frames([stretch]):
                        if not found or frame.at_s - found[-1].at_s >= 0.9 / CLIP_FPS:
                            found.append(frame)
                        if not reach_s:
                            break
        return found

    def _close_up(self, event: Event, kind: str, shown: Sequence[Picture], box: np.ndarray, width: float) -> Path:
        crops = [close_up(picture, box, width) for picture in shown]
        if event.contrast and event.contrast.arrows:
            is_normal = kind == "normal"
            crops = [arrow(crop, event.contrast.arrows[is_normal], USUAL if is_normal else MARK) for crop in crops]
        if len(crops) == 1:
            return self._save(f"{event.id}-{kind}.jpg", jpeg(crops[0]))
        path, (rows, columns, _) = self._folder / f"{event.id}-{kind}.mp4", crops[0].shape
        with video_writer(path, (columns, rows), CLIP_FPS, marked=True) as write:
            for picture, crop in zip(shown, crops, strict=True):
                write(crop, picture.at_s - shown[0].at_s)
        return path

    def _save(self, name: str, content: bytes) -> Path:
        (self._folder / name).write_bytes(content)
        return self._folder / name


def _box(event: Event, picture: Picture) -> np.ndarray:
    return event.box / np.tile(picture.size, 2)
