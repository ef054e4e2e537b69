"""Normal footage to a model: a sample, a map over the videos, a merge, and calibration."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..backends.backend import Backend
from ..backends.search import nearest_rows, squared_norms
from ..engine.scorer import Scorer
from ..errors import InputError, VpcError
from ..memory.bank import Bank
from ..model.layout import digest_of
from ..model.state import Calibration, State
from ..progress import progress_bar
from ..signals.extractor import Basis, Options, View
from ..signals.presets import Preset
from ..signals.signal import Signal
from ..video.clock import Clock
from ..video.joins import find_timelines
from ..video.mask import Mask, Region
from ..video.source import Video
from ..video.timeline import Timeline, warn_of_gaps
from ..workspace import key_of, workspace
from .apart import Apart
from .audit import audit
from .capture import Capture
from .footage import LEAST_FOOTAGE_S, require_enough, require_some, rereadable, usable
from .parts import Batch, Fitter
from .tail import calibrate_tail
from .threshold import calibrate, scales_of
from .trial import Trial

REHEARSAL_S = 2.0


@dataclass(frozen=True)
class Fit:
    preset: str
    settings: Preset
    ignore: Sequence[Region]
    clock: Clock
    backend: Backend
    options: Options
    ray: str | None
    progress: bool

    @contextmanager
    def of(self, inputs: Sequence[Video | Capture], failed: dict[str, str]) -> Iterator[State]:
        """The work can be resumed until the block ends. Videos that cannot be used are added to `failed`."""
        captures = [item for item in inputs if isinstance(item, Capture)]
        with ExitStack() as stack:
            self._rehearse(captures)
            recorded = self._recorded(captures, failed, stack)
            folder = stack.enter_context(workspace(None))
            videos = rereadable([item for item in inputs if not isinstance(item, Capture)], folder)
            pieces = [entry.video for timeline in recorded for entry in timeline.entries]
            failed |= self.settings.refusals(videos + pieces, self.options)
            videos, view = usable([v for v in videos + pieces if v.name not in failed], failed, self.backend.pool)
            timelines = self._timelines([video for video in videos if video not in pieces], recorded, failed)
            basis = self._basis([entry.video for timeline in timelines for entry in timeline.entries], view)
            work = stack.enter_context(workspace(self._key(basis, timelines)))
            yield self._state(basis, timelines, failed, work, None)

    def of_sample(self, sample: Timeline, seen_s: float) -> State:
        """From pieces that stand for `seen_s` of one camera's footage."""
        failed: dict[str, str] = {}
        videos, view = usable([entry.video for entry in sample.entries], failed, self.backend.pool)
        with workspace(None) as work:
            return self._state(self._basis(videos, view), [sample], failed, work, seen_s)

    def _rehearse(self, captures: Sequence[Capture]) -> None:
        """A capture can take a day, so a bad region or encoder has to show on a moment of it first."""
        for capture in captures[:1]:
            brief = replace(capture, seconds=REHEARSAL_S)
            with suppress(InputError), brief.recorded(resumes=False, progress=False) as moment:
                self._basis(*usable([entry.video for entry in moment.entries], {}, self.backend.pool))

    def _recorded(self, captures: Sequence[Capture], failed: dict[str, str], stack: ExitStack) -> list[Timeline]:
        timelines = []
        for capture in captures:
            try:
                timelines.append(stack.enter_context(capture.recorded(resumes=True, progress=self.progress)))
            except InputError as error:
                failed[capture.stream.name] = str(error)
        return timelines

    def _timelines(self, videos: list[Video], recorded: list[Timeline], failed: dict[str, str]) -> list[Timeline]:
        timelines, refused = find_timelines(videos, self.clock)
        timelines += [timeline for timeline in recorded if timeline.entries[0].video.name not in failed]
        failed |= refused
        require_some(timelines, failed)
        entries = [entry for timeline in timelines for entry in timeline.entries]
        if (
            all(entry.duration_s for entry in entries)
            and sum(entry.duration_s for entry in entries) < LEAST_FOOTAGE_S
        ):
            # A header can be wrong, and this little footage is quickly counted.
            require_enough(sum(frame.duration_s for entry in entries for frame in entry.video.frames()))
        return timelines

    def _basis(self, videos: Sequence[Video], view: View) -> Basis:
        with progress_bar("Preparing the encoder", None, shown=self.progress):
            return self.settings.basis(videos, view, Mask.of(self.ignore, view.size), self.backend, self.options)

    def _key(self, basis: Basis, timelines: list[Timeline]) -> str | None:
        entries = [entry for timeline in timelines for entry in timeline.entries]
        if not all(entry.video.path for entry in entries):
            return None
        stamps = [(entry.stamp(), self.settings.stamp(entry.video, self.options)) for entry in entries]
        return key_of("fit", self.settings, self.settings.signals(), basis.digest(), stamps)

    def _state(
        self, basis: Basis, timelines: list[Timeline], failed: dict[str, str], work: Path, seen_s: float | None
    ) -> State:
        first_ids = list(itertools.accumulate(map(len, timelines), initial=1))
        by_id = dict(zip(first_ids, timelines, strict=False))
        parts = [(t[numbers], first_id) for first_id, t in by_id.items() for numbers in t.batches(range(len(t)))]
        fitter = Fitter(self.settings, self.settings.signals(), basis, self.backend, self.options, work)
        all_s = sum(timeline.wanted_s for timeline in timelines)
        batches = [Batch(number, *part, all_s) for number, part in enumerate(parts)]
        with progress_bar("Memorizing", all_s or None, shown=self.progress) as advance:
            merged = fitter.merged(batches, self.ray, advance)
            warn_of_gaps(merged.unseen)
            failed |= merged.failed
            require_some(merged.sources, failed)
            require_enough(seconds := sum(source.frames / source.fps for source in merged.sources))
            banks = {name: builder.bank() for name, builder in merged.builders.items()}

        signals, scoring, sample = fitter.signals, self.settings.scoring(), merged.holdout
        is_long = sample.seconds < seconds - 1
        # In a long fit, no background is there all the time, and the recent memory sees to what stands.
        apart = Apart(banks, by_id, seen_s or seconds, {} if is_long else self._background(signals, banks, basis))
        with progress_bar("Calibrating", sample.seconds + is_long * seconds, shown=self.progress) as advance:
            indexes = {s.name: s.index(banks[s.name], basis, self.backend) for s in signals}
            runs = audit(sample, indexes, apart, self.backend.pool, advance)
            if is_long:
                calibration = Calibration(scales_of(signals, scoring, runs, is_start=True), sample.seconds, 0, [])
            else:
                calibration = calibrate(signals, scoring, runs)
            known = basis, banks, calibration, merged.sources, first_ids[-1]
            state = State("", self.preset, self.settings, signals, scoring, *known)
            if is_long:
                trial = Trial(Scorer(state, self.backend, self._options_again()), apart, work)
                if not (peaks := trial.peaks(by_id, self.ray, advance)):
                    raise VpcError("The normal footage could not be read a second time, to set the threshold.")
                state = replace(state, calibration=calibrate_tail(state, peaks, seen_s))
        return replace(state, id=digest_of(state)[:16])

    def _background(self, signals: list[Signal], banks: dict[str, Bank], basis: Basis) -> dict[str, np.ndarray]:
        """The row nearest to each place's usual look. It may be the only one, however long that look lasted."""
        return {
            name: nearest_rows(
                basis.arrays["usual"], rows := banks[name].vectors, squared_norms(rows), self.backend.pool
            )[0]
            for name in (signal.name for signal in signals if signal.covers_picture)
        }

    def _options_again(self) -> Options:
        """Boxes that have just been saved need not be found again."""
        boxes = self.options.get("save_boxes", self.options.get("boxes"))
        return {} if boxes is None else {"boxes": boxes}
