"""`fit`, `load` and the `Model` that they give."""

import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

from ..errors import InputError, UsageError
from ..extractors.boxes import BoxFiles
from ..progress import progress_bar
from ..settings import DEFAULT_PRESET, resolve_settings
from ..video.frame import Gap
from ..video.inputs import Footage, PathLike, find_videos, total_duration_s
from ..video.mask import Region
from .file import digest_of, read_model, write_model
from .fitting import fit_state
from .judging import judge
from .reading import observe
from .results import Event, Failure, Results, Scores, Update
from .state import State

log = logging.getLogger("videopatchcore")


class Model:
    """One camera's normal footage, memorized. Get one from `fit` or `load`."""

    def __init__(self, state: State, failed: Sequence[Failure] = ()) -> None:
        self.state = state
        self.failed = list(failed)  # the inputs that `fit` had to leave out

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
        progress: bool = False,
    ) -> Results:
        """Score every frame of `footage`: a path, several paths, or RGB arrays with `fps`.

        Inputs that fail are listed in the results. If nothing at all could be scored, that is raised.
        """
        results = Results([], [], [], [])
        parts: list[Scores] = []
        for update in self.stream(
            footage, fps=fps, sensitivity=sensitivity, boxes=boxes, save_boxes=save_boxes, progress=progress
        ):
            match update:
                case Scores():
                    if parts and parts[0].video != update.video:
                        results.scores.append(Scores.join(parts))
                        parts = []
                    parts.append(update)
                case Event():
                    results.events.append(update)
                case Gap():
                    results.unseen.append(update)
                case Failure():
                    results.failed.append(update)
        if not parts:
            raise InputError(" ".join(failure.reason for failure in results.failed[:5]))
        results.scores.append(Scores.join(parts))
        return results

    def stream(
        self,
        footage: Footage,
        *,
        fps: float | None = None,
        sensitivity: float = 1.0,
        boxes: PathLike | None = None,
        save_boxes: PathLike | None = None,
        progress: bool = False,
    ) -> Iterator[Update]:
        """As `score`, but piece by piece as the footage is read, in constant memory."""
        threshold = threshold_for(sensitivity)
        videos, failed = find_videos(footage, fps, self.fps)
        box_files = BoxFiles.of(boxes, save_boxes)
        box_files.check(videos)
        extractor = self.state.extractor(box_files)
        yield from (Failure(*item) for item in failed.items())
        with progress_bar(
            "Scoring", total_duration_s(videos) if progress else None, shown=progress
        ) as advance:
            for video in videos:
                gaps: list[Gap] = []
                failures: list[InputError] = []
                seen = observe(video, extractor, self.state.view, gaps.append)
                with closing(seen):
                    reached_s = 0.0
                    for update in judge(video.name, _until_failure(seen, failures), self.state, threshold):
                        if isinstance(update, Scores):
                            advance(update.time_s[-1] - reached_s)
                            reached_s = update.time_s[-1]
                        yield update
                yield from gaps
                yield from (Failure(video.name, str(error)) for error in failures)

    def save(self, path: PathLike) -> None:
        """Write the model in one step: an earlier file stays whole if this fails."""
        write_model(self.state, Path(path))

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
    preset: str = DEFAULT_PRESET,
    fps: float | None = None,
    ignore: Sequence[Region] = (),
    boxes: PathLike | None = None,
    save_boxes: PathLike | None = None,
    progress: bool = False,
    **settings: Any,
) -> Model:
    """Memorize `normal` footage: a path, several paths, or RGB arrays with `fps`.

    `ignore` lists (x, y, width, height) rectangles and mask pictures. Other keywords override the preset's
    settings, such as `encoder`.
    """
    chosen = resolve_settings(preset, settings)
    videos, failed = find_videos(normal, fps)
    regions = [ignore] if isinstance(ignore, str | Path) else ignore
    state = fit_state(videos, failed, preset, chosen, regions, BoxFiles.of(boxes, save_boxes), progress)
    for reason in failed.values():
        log.warning("Left out: %s", reason)
    return Model(state, [Failure(*item) for item in failed.items()])


def load(path: PathLike) -> Model:
    state, digest = read_model(Path(path))
    model = Model(state)
    model.digest = digest
    return model


def threshold_for(sensitivity: float) -> float:
    if not (math.isfinite(sensitivity) and 0.01 <= sensitivity <= 100):
        raise UsageError(f"The sensitivity must be between 0.01 and 100, not {sensitivity}.")
    return 1 / sensitivity


def _until_failure(observations: Iterator[Any], failures: list[InputError]) -> Iterator[Any]:
    """End quietly, so that what was seen before the failure is still scored."""
    try:
        yield from observations
    except InputError as error:
        failures.append(error)
