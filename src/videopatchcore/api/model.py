"""`load`, and the `Model` that it gives."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass, replace
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..backends.backend import default_backend
from ..backends.cluster import check_cluster
from ..engine.detector import Detector, threshold_for
from ..engine.event import Event
from ..engine.results import Results, Update
from ..engine.scan import Scan
from ..engine.scorer import Scorer
from ..errors import InputError, UsageError, VpcError
from ..fitting.events import lesson_of, removed_by
from ..fitting.lessons import Teacher
from ..fitting.replacing import refuse_to_lose_lessons, with_lessons_of
from ..model.evidence import EventFacts, Evidence
from ..model.file import FileStamp, file_stamp, locked, read_model, replaced_model, write_model
from ..model.layout import digest_of
from ..model.lessons import with_lessons, within_budget, without_lessons
from ..model.state import Source, State
from ..progress import progress_bar
from ..results.evidence import evidence_of, find_event, readable_evidence
from ..results.store import EventStore
from ..signals.extractor import Options
from ..video.clock import Clock, When
from ..video.drawn import drawn_on
from ..video.inputs import Footage, PathLike, find_videos
from ..video.joins import find_timelines
from ..video.mask import Mask, Region
from ..video.segment import Failure

if TYPE_CHECKING:
    from ..live.watch import Watch


@dataclass(frozen=True)
class _File:
    path: Path
    stamp: FileStamp  # when the model was read from it, or written to it


class Learned(NamedTuple):
    source: Source
    also_removes: list[EventFacts]  # of the other events in the same results


class Model:
    """One camera's normal footage, memorized. Get one from `fit` or `load`."""

    def __init__(
        self,
        state: State,
        file: _File | None = None,
        failed: Sequence[Failure] = (),
        options: Options | None = None,
    ) -> None:
        self.state = state
        self.failed = list(failed)  # the inputs that `fit` had to leave out
        self._file = file
        self._options = options or {}  # those of the fit, with which an earlier fit's lessons are learned again
        self._unsaved: list[Callable[[State], State]] = []

    def __repr__(self) -> str:
        state = self.state
        return (
            f"<Model {state.id}: preset {state.preset}, {len(state.sources):,} sources, {self.path or 'not saved'}>"
        )

    @property
    def path(self) -> Path | None:
        """Where it was loaded from, or last saved."""
        return self._file.path if self._file else None

    @property
    def digest(self) -> str:
        """Changes whenever the model does."""
        return digest_of(self.state)

    @property
    def fps(self) -> float:
        return self.state.fps

    def score(self, footage: Footage, **options: Any) -> Results:
        """Score `footage`: a path, several paths, or RGB arrays with `fps`. The options are those of `plan`.

        Inputs that fail are listed in the results. If nothing at all could be scored, that is raised.
        """
        with self.scan(footage, **options) as updates:
            results = Results.of(updates)
        if not results.scores:
            raise InputError(
                " ".join(f.reason for f in results.failed[:5]) or "No frame lies between since and until."
            )
        return results

    @contextmanager
    def scan(self, footage: Footage, **options: Any) -> Iterator[Iterator[Update]]:
        """As `score`, but piece by piece and in constant memory: `with model.scan(...) as updates`.

        If the block is interrupted, the same call later does not score finished videos again.
        """
        with self.plan(footage, **options).updates() as updates:
            yield updates

    def plan(
        self,
        footage: Footage,
        *,
        fps: float | None = None,
        sensitivity: float = 1.0,
        ignore: Sequence[Region] = (),
        heat: bool = False,
        since: When | None = None,
        until: When | None = None,
        timezone: str | tzinfo | None = None,
        clock: When | None = None,
        join: bool = False,
        boxes: PathLike | None = None,
        save_boxes: PathLike | None = None,
        ray: str | None = None,
        progress: bool = False,
    ) -> Scan:
        """Find the footage and its timelines, and load the networks. Nothing is scored yet."""
        threshold, timing = threshold_for(sensitivity), Clock.of(timezone, clock, join, since, until)
        check_cluster(ray)
        if save_boxes is not None and timing.has_window:
            raise UsageError("Boxes are saved for whole videos, so not together with since or until.")
        ignored = Mask.of(ignore, self.state.basis.view.size).widened() if ignore else None
        scorer = Scorer(self.state, default_backend(), given(boxes=boxes, save_boxes=save_boxes), ignored)
        videos, failed = find_videos(footage, fps, self.fps)
        failed |= self.state.settings.refusals(videos, scorer.options)
        timelines, refused = find_timelines([video for video in videos if video.name not in failed], timing)
        failures = [Failure(*item) for item in (failed | refused).items()]
        if videos and not timelines and not failures:
            reason = "None of the footage lies between since and until: check them, and the time zone."
            failures = [Failure(videos[0].name, reason)]
        return Scan(scorer, self.digest, threshold, timelines, failures, ray, progress, heat)

    def detector(self, sensitivity: float = 1.0, heat: bool = False) -> Detector:
        """For your own loop over a camera's frames: `push` each, and `flush` at the end."""
        return Detector(self.scorer(), threshold_for(sensitivity), heat=heat)

    def scorer(self, **options: Any) -> Scorer:
        """The model as it is now, ready to run. `Detector.swap` takes one."""
        return Scorer(self.state, default_backend(), given(**options))

    def watch(self, sources: Footage, **options: Any) -> Watch:
        """Watch streams, cameras or any other footage. Iterate over the result for `vpc watch`'s messages.

        `options` are the top-level settings of a cameras file, such as `webhook` and `sensitivity`.
        """
        from ..live.assignments import of_model
        from ..live.config import Options, validated
        from ..live.model_file import WatchedModel
        from ..live.watch import Watch

        settings, stamp = validated(Options, options, "watch"), self._file.stamp if self._file else None
        model = WatchedModel(self.scorer(), self.path, stamp, default_backend())
        return Watch(of_model(model, sources, settings), settings, self.path)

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
        options = given(boxes=boxes)
        if failed := failed | drawn_on(videos) | self.state.settings.refusals(videos, options):
            raise InputError(" ".join(failed.values()))
        teacher = Teacher(self.state, default_backend(), options)
        total_s = sum(min(end_s, video.header().duration_s or 0) - start_s for video in videos)
        with progress_bar("Learning", total_s if total_s > 0 else None, shown=progress) as advance:
            lessons = teacher.lessons(videos, (start_s, end_s), advance)
        self._change(lambda state: within_budget(with_lessons(state, lessons)))
        return self.state.sources[-len(lessons) :]

    def learn_event(self, event: Event | str, results: PathLike | Results | None = None) -> Learned:
        """Take the thing that raised an event as normal, and nothing else in its picture. Call `save` to keep it.

        An id needs `results`: the folder that `vpc score` or `watch` wrote. The other events there, or in the
        `Results` of `score`, are checked against the lesson.
        """
        with ExitStack() as stack:
            store = None
            if results is not None and not isinstance(results, Results):
                store = stack.enter_context(closing(EventStore.existing(Path(results))))
            if isinstance(event, str):
                if not store:
                    raise UsageError("To learn an event by its id, give the folder that holds its results.")
                evidence = evidence_of(store, find_event(store, event))
            elif event.evidence:
                evidence = event.evidence
            else:
                raise UsageError(f"The event {event.id} cannot be learned before it has ended.")
            others: Iterable[Evidence] = []
            if store:
                others = readable_evidence(store, store.all())
            elif isinstance(results, Results):
                others = [other.evidence for other in results.events if other.evidence]
            scorer = self.scorer()
            lesson = lesson_of(evidence, scorer)
            also_removes = list(removed_by(evidence, others, scorer))
        self._change(lambda state: within_budget(with_lessons(state, [lesson])))
        return Learned(self.state.sources[-1], also_removes)

    def forget(self, *sources: int) -> None:
        """Remove learned sources by their ids. Call `save` to keep it."""
        without_lessons(self.state, sources)
        # Not by id: in the file, another process may have taken the id of a lesson that was not saved yet.
        gone = [replace(source, id=0) for source in self.state.lessons if source.id in sources]
        self._change(
            lambda state: without_lessons(state, [s.id for s in state.lessons if replace(s, id=0) in gone])
        )

    def _change(self, change: Callable[[State], State]) -> None:
        self.state = change(self.state)
        self._unsaved.append(change)

    def save(self, path: PathLike, *, progress: bool = False) -> None:
        """Write the model in one step: an earlier file stays whole if this fails.

        Lessons in that file are never lost. They are kept, or learned again by a new fit, or it is refused.
        """
        path = Path(path)
        with locked(path):
            earlier = replaced_model(path)
            state = self.state if earlier is None else self._in_place_of(earlier, path, progress)
            write_model(state, path)
            self.state, self._file, self._unsaved = state, _File(path.absolute(), file_stamp(path)), []

    def _in_place_of(self, earlier: State, path: Path, progress: bool) -> State:
        if self._file is None:
            return with_lessons_of(earlier, self.state, path, default_backend(), self._options, progress)
        if path.resolve() != self._file.path.resolve():
            refuse_to_lose_lessons(earlier, self.state, path)
            return replace(self.state, next_source=max(self.state.next_source, earlier.next_source))
        if earlier.id != self.state.id:
            raise VpcError(f"{path} was fitted again in the meantime: load it, and repeat any change.")
        for change in self._unsaved:
            earlier = change(earlier)
        return earlier

    def info(self) -> dict[str, Any]:
        """What `vpc info --json` prints."""
        state, calibration = self.state, self.state.calibration
        return {
            "id": state.id,
            "digest": self.digest,
            "preset": state.preset,
            "settings": state.settings.model_dump(mode="json"),
            "signals": {signal.name: signal.model_dump(mode="json") for signal in state.signals},
            "encoder": asdict(state.basis.encoder.record),
            "size": list(state.basis.view.size),
            "ignored_share": float(state.basis.mask.ignored.mean()),
            "memories": {name: list(bank.vectors.shape) for name, bank in state.banks.items()},
            "sources": [asdict(source) for source in state.sources],
            "held_out_s": calibration.held_out_s,
            "false_alarms_per_hour_at_most": calibration.false_alarms_per_hour,
            "least_normal": [
                {"video": state.source(moment.source).video, **asdict(moment)}
                for moment in calibration.least_normal
            ],
        }


def load(path: PathLike) -> Model:
    path = Path(path)
    stamp, state = file_stamp(path), read_model(path)
    if state.basis.encoder.int8_graph is not None:
        try:
            default_backend().runtime(state.basis.encoder)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
    return Model(state, _File(path.absolute(), stamp))


def given(**options: Any) -> Options:
    return {name: value for name, value in options.items() if value is not None}
