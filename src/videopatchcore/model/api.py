"""`fit`, `load` and the `Model` that they give."""

import functools
import logging
import math
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError, UsageError, VpcError
from ..extractors.boxes import BoxFiles
from ..progress import progress_bar
from ..settings import DEFAULT_PRESET, resolve_settings
from ..video.inputs import Footage, PathLike, find_videos, total_duration_s
from ..video.mask import Region
from ..video.source import Video
from ..video.stream import find_sources
from ..workspace import key_of, workspace
from .file import check_replaceable, digest_of, locked, read_model, write_model
from .fitting import LEAST_FOOTAGE_S, Recording, fitted
from .learning import study, with_lessons, without_sources
from .results import Failure, Results, Update
from .scanning import Scan
from .state import Source, State

if TYPE_CHECKING:
    from ..live.watching import Watch

log = logging.getLogger("videopatchcore")


class Model:
    """One camera's normal footage, memorized. Get one from `fit` or `load`."""

    def __init__(self, state: State, failed: Sequence[Failure] = ()) -> None:
        self.state = state
        self.failed = list(failed)  # the inputs that `fit` had to leave out
        self.path: Path | None = None  # where it was loaded from, or last saved
        self._unsaved: list[Callable[[State], State]] = []

    @cached_property
    def digest(self) -> str:
        """Changes whenever the model does."""
        return digest_of(self.state)

    @property
    def fps(self) -> float:
        """The normal footage's frame rate, which frame folders are assumed to share."""
        return round(self.state.sources[0].fps, 3)

    def score(
        self,
        footage: Footage,
        *,
        fps: float | None = None,
        sensitivity: float = 1.0,
        boxes: PathLike | None = None,
        save_boxes: PathLike | None = None,
        ray: str | None = None,
        progress: bool = False,
    ) -> Results:
        """Score every frame of `footage`: a path, several paths, or RGB arrays with `fps`.

        Inputs that fail are listed in the results. If nothing at all could be scored, that is raised.
        """
        options: dict[str, Any] = {"fps": fps, "sensitivity": sensitivity, "boxes": boxes, "save_boxes": save_boxes}
        with self.scan(footage, ray=ray, progress=progress, **options) as updates:
            results = Results.of(updates)
        if not results.scores:
            raise InputError(" ".join(failure.reason for failure in results.failed[:5]))
        return results

    @contextmanager
    def scan(
        self,
        footage: Footage,
        *,
        fps: float | None = None,
        sensitivity: float = 1.0,
        boxes: PathLike | None = None,
        save_boxes: PathLike | None = None,
        ray: str | None = None,
        progress: bool = False,
    ) -> Iterator[Iterator[Update]]:
        """As `score`, but piece by piece and in constant memory: `with model.scan(...) as updates`.

        If the block is interrupted, the same call later does not score finished videos again.
        """
        scan = Scan(self.state, threshold_for(sensitivity), BoxFiles.of(boxes, save_boxes))
        videos, failed = find_videos(footage, fps, self.fps)
        scan.box_files.check(videos)

        def updates(folder: Path) -> Generator[Update, None, None]:
            yield from (Failure(*item) for item in failed.items())
            with progress_bar("Scoring", total_duration_s(videos) if progress else None, shown=progress) as advance:
                if all(video.path for video in videos):
                    yield from scan.resumable(videos, folder, ray, advance)
                else:
                    yield from (update for video in videos for update in scan.updates(video, advance))

        # Named by where the footage starts, so that files can be added to it between two runs.
        start = [video.path.resolve() for video in videos[:1] if video.path]
        key = key_of("score", self.digest, sensitivity, fps, start) if start else None
        with workspace(key) as folder, closing(updates(folder)) as iterator:
            yield iterator

    def watch(self, sources: Footage, **options: Any) -> "Watch":
        """Watch streams, cameras or any other footage. Iterate over the result for `vpc watch`'s messages.

        `options` are the top-level settings of a cameras file, such as `webhook` and `sensitivity`.
        """
        # The one import that points upwards: watching is built on models.
        from ..live.config import Options, validated
        from ..live.watching import Watch

        return Watch.of_model(self, sources, validated(Options, options, "watch"))

    def learn(
        self,
        footage: Footage,
        *,
        start_s: float = 0.0,
        end_s: float = math.inf,
        fps: float | None = None,
        boxes: PathLike | None = None,
        progress: bool = False,
    ) -> list[Source]:
        """Take `footage`, or a stretch of each video in it, as normal too. The threshold stays as it is.

        Nothing is learned unless all of it can be. Call `save` to keep it.
        """
        if not 0 <= start_s < end_s:
            raise UsageError(
                f"A stretch must start at 0 s or later and end after it starts, not {start_s} to {end_s}."
            )
        videos, failed = find_videos(footage, fps, self.fps)
        if failed:
            raise InputError(" ".join(failed.values()))
        box_files = BoxFiles.of(boxes, None)
        box_files.check(videos)
        total_s = total_duration_s(videos) if end_s == math.inf else len(videos) * (end_s - start_s)
        with progress_bar("Learning", total_s, shown=progress) as advance:
            lessons = study(self.state, videos, (start_s, end_s), box_files, advance)
        self._change(lambda state: with_lessons(state, lessons))
        return self.state.sources[-len(lessons) :]

    def forget(self, *sources: int) -> None:
        """Remove learned sources by their ids. Call `save` to keep it."""
        gone = [source for source in self.state.sources if source.id in sources]
        without_sources(self.state, sources)
        # By identity and not by id: in the file, another process may have given the ids to its own sources.
        self._change(lambda state: without_sources(state, [s.id for s in state.sources if _same(s, gone)]))

    def _change(self, change: Callable[[State], State]) -> None:
        self.state = change(self.state)
        self._unsaved.append(change)
        self.__dict__.pop("digest", None)

    def save(self, path: PathLike) -> None:
        """Write the model in one step: an earlier file stays whole if this fails.

        Saving back to where the model came from keeps what others have taught that file since.
        """
        path = Path(path)
        check_replaceable(path)
        with locked(path) if path.exists() else nullcontext():
            if self.path and path.resolve() == self.path.resolve() and path.exists():
                stored, _ = read_model(path)
                if stored.calibration == self.state.calibration:
                    self.state = functools.reduce(lambda state, change: change(state), self._unsaved, stored)
                    self.__dict__.pop("digest", None)
                elif self._unsaved:
                    raise VpcError(f"{path} was fitted again in the meantime: load it, and repeat the change.")
            write_model(self.state, path)
        self.path, self._unsaved = path.absolute(), []

    def info(self) -> dict[str, Any]:
        """What `vpc info --json` prints."""
        state, calibration = self.state, self.state.calibration
        return {
            "digest": self.digest,
            "preset": state.preset,
            "settings": state.settings.model_dump(mode="json"),
            "encoder": asdict(state.encoder.record),
            "size": list(state.view.size),
            "ignored_share": float(state.mask.ignored.mean()),
            "memories": {name: list(bank.vectors.shape) for name, bank in state.banks.items()},
            "sources": [asdict(source) for source in state.sources],
            "held_out_s": calibration.held_out_s,
            "false_alarms_per_hour_at_most": calibration.false_alarms_per_hour,
            "least_normal": [
                {"video": state.source(moment.source).video, **asdict(moment)}
                for moment in calibration.least_normal
            ],
        }


def fit(
    normal: Footage,
    *,
    output: PathLike | None = None,
    preset: str = DEFAULT_PRESET,
    fps: float | None = None,
    duration_s: float | None = None,
    ignore: Sequence[Region] = (),
    boxes: PathLike | None = None,
    save_boxes: PathLike | None = None,
    ray: str | None = None,
    progress: bool = False,
    **settings: Any,
) -> Model:
    """Memorize `normal` footage: a path, several paths, or RGB arrays with `fps`.

    With `output`, the model is saved there, and the fit can be resumed until it has been.
    A stream's URL or a camera is recorded for `duration_s` first.
    `ignore` lists (x, y, width, height) rectangles and mask pictures. Other keywords override the preset's
    settings, such as `encoder`.
    """
    chosen = resolve_settings(preset, settings)
    if output is not None:
        check_replaceable(Path(output))
    videos, failed = _normal_footage(normal, fps, duration_s)
    regions = [ignore] if isinstance(ignore, str | Path) else ignore
    with fitted(videos, failed, preset, chosen, regions, BoxFiles.of(boxes, save_boxes), ray, progress) as state:
        for reason in failed.values():
            log.warning("Left out: %s", reason)
        model = Model(state, [Failure(*item) for item in failed.items()])
        if output is not None:
            model.save(output)
    return model


def _normal_footage(
    normal: Footage, fps: float | None, duration_s: float | None
) -> tuple[Sequence[Video | Recording], dict[str, str]]:
    streams, videos, failed = find_sources(normal, fps)
    if bool(streams) != (duration_s is not None):
        raise UsageError("A stream or camera needs a duration to record for, and other footage takes none.")
    if duration_s is None:
        return videos, failed
    if not LEAST_FOOTAGE_S <= duration_s <= 86_400:
        raise UsageError(f"The duration must be between {LEAST_FOOTAGE_S:.0f} s and a day, not {duration_s:g} s.")
    return [*videos, *(Recording(stream, duration_s) for stream in streams)], failed


def load(path: PathLike) -> Model:
    state, digest = read_model(Path(path))
    model = Model(state)
    model.digest, model.path = digest, Path(path).absolute()
    return model


def threshold_for(sensitivity: float) -> float:
    if not (math.isfinite(sensitivity) and 0.01 <= sensitivity <= 100):
        raise UsageError(f"The sensitivity must be between 0.01 and 100, not {sensitivity}.")
    return 1 / sensitivity


def _same(source: Source, others: Sequence[Source]) -> bool:
    return any(replace(other, id=source.id) == source for other in others)
