"""The rows that make a stretch of footage normal too."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from ..backends.backend import Backend
from ..backends.coreset import covering_prefix
from ..engine.observer import Observer
from ..engine.scorer import Scorer
from ..errors import InputError, UsageError, needing_memory
from ..memory.bank import Capacity
from ..model.lessons import MOST_TAUGHT_ROWS, Lesson, without_lessons
from ..model.state import Source, State, footage_of
from ..progress import Advance
from ..signals.camera import Camera, is_blank
from ..signals.extractor import Options
from ..signals.patches import Patches, Seen
from ..signals.signal import Signal
from ..video.clips import Span, cut_clips
from ..video.source import Stretch, Video
from ..video.timeline import Timeline, warn_or_raise
from .memories import Intake, new_builders

# Smoothing carries a clip's score this far, so a stretch is learned with that much on either side.
PADDING_S = 0.5
# For each memory: one call shares the first among its videos, and each gets at least the second.
MOST_ROWS = 4000
LEAST_ROWS = 100


class Teacher:
    """Other lessons are not counted on, so that each can be forgotten without undoing another."""

    def __init__(self, state: State, backend: Backend, options: Options) -> None:
        self._scorer = Scorer(without_lessons(state, [source.id for source in state.lessons]), backend, options)

    def lessons(self, videos: Sequence[Video], stretch: Stretch, advance: Advance) -> list[Lesson]:
        return [
            self._lesson(video, stretch, max(LEAST_ROWS, MOST_ROWS // len(videos)), advance) for video in videos
        ]

    def again(self, source: Source, count: int, advance: Advance) -> Lesson:
        """One of `count` lessons of another fit, under the same id."""
        most_rows = min(MOST_ROWS, max(1, MOST_TAUGHT_ROWS // count))
        lesson = self._lesson(footage_of(source), (source.start_s, source.end_s), most_rows, advance)
        return replace(lesson, source=source)

    def _lesson(self, video: Video, stretch: Stretch, most_rows: int, advance: Advance) -> Lesson:
        """The fewest rows that make the stretch as unremarkable as normal footage usually is."""
        scorer, state = self._scorer, self._scorer.state
        builders = new_builders(state.signals, Capacity(rows=most_rows), scorer.backend)
        intake = Intake(builders, first_id=0)
        # Read a little further still, so that the clips at both ends are cut just as scoring cuts them.
        wider = [(max(0.0, stretch[0] - PADDING_S - 1), stretch[1] + PADDING_S + 1)]
        clips = cut_clips(Timeline.of(video).frames(warn_or_raise, wider), scorer.extractor.shape)
        observer = Observer(scorer.extractor.reader(), state.signals, scorer.backend.pool, self._unexplained)
        started = has_blanks = False
        with needing_memory(video.name):
            for clip in observer.over(clips):
                if stretch[0] - PADDING_S < clip.span.end_s and clip.span.start_s < stretch[1] + PADDING_S:
                    if self._is_blank(clip.results[Camera.name], clip.thumbnail):
                        has_blanks = True
                        continue
                    intake.add(
                        clip.span, {n: rows for n, rows in clip.results.items() if n in clip.fresh or not started}
                    )
                    started = True
                    advance(clip.span.duration_s)
        if has_blanks and not started:
            raise InputError(f"{video.name} is blank in that stretch, and no lesson makes a blank picture normal.")
        if not (source := intake.source(0, video)):
            raise InputError(f"{video.name} has no frames in the stretch that was asked for.")
        if source.end_s <= stretch[0]:
            raise UsageError(f"{video.name} ends at {source.end_s:.1f} s, before the stretch begins.")

        rows = {}
        for signal in state.signals:
            bank, strictness = builders[signal.name].bank(), signal.lesson_strictness
            bank = bank[np.arange(covering_prefix(bank.vectors, self._usual(signal) / strictness))]
            rows[signal.name] = replace(bank, strictness=np.float32(strictness) * bank.strictness)
        start_s, end_s = max(source.start_s, stretch[0]), min(source.end_s, stretch[1])
        now = datetime.now(UTC).isoformat()
        return Lesson(replace(source, kind="learned", learned_at=now, start_s=start_s, end_s=end_s), rows)

    def _unexplained(self, signal: Signal, seen: Seen, span: Span) -> Patches:
        if signal.is_fault and not signal.is_view:
            return seen.query[np.zeros(0, int)]
        # Queries are what is kept: under mismatched pooling nothing else would match them.
        return seen.query[self._scorer.indexes[signal.name].distances(seen.query.vectors) > self._usual(signal)]

    def _is_blank(self, views: Patches, thumbnail: np.ndarray) -> bool:
        """Unless the normal footage is as blank, as an unlit place is at night."""
        state, index = self._scorer.state, self._scorer.indexes[Camera.name]
        camera = state.signal(Camera.name)
        return bool(is_blank(views.vectors).any()) and state.is_blind(
            camera, index.farthest(views.vectors), thumbnail
        )

    def _usual(self, signal: Signal) -> float:
        return self._scorer.state.calibration.scales[signal.name].usual
