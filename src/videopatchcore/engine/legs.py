"""A timeline's results in pieces that can be made apart from one another.

A leg runs from one calm boundary between two videos to the next. All that comes after a calm boundary depends only
on the last few seconds, and on the recent memory. A leg that is handed both is that of an unbroken run. Any other
first fills its own recent memory, from the footage before it.
"""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

from ..errors import InputError, needing_memory
from ..progress import Advance
from ..video.segment import Failure, Gap
from ..video.timeline import Timeline
from ..workspace import key_of, recall, store
from .detector import Detector
from .event import Event
from .hysteresis import PAUSE_S, UNSEEN_S
from .judge import Calm, Finding
from .light import ABRUPT_S, NEW_FOR_S
from .recent import WARM_UP_S, RecentMemory
from .results import Update
from .scorer import Scorer
from .scores import Scores
from .smoothing import REACH

CLIPS_AT_ONCE = 256


@dataclass(frozen=True)
class Leg:
    numbers: range  # of its timeline's entries
    file: Path


class Legs:
    """One timeline's legs in a folder, which must belong to this model and threshold."""

    def __init__(self, timeline: Timeline, scorer: Scorer, threshold: float, folder: Path, *, heat: bool) -> None:
        self.timeline = timeline
        self._heat = heat
        self._scorer = scorer
        self._threshold = threshold
        self._folder = folder
        self._history_s = _history_s(scorer, min(entry.fps for entry in timeline.entries))
        self._stamps = [
            key_of(entry.stamp(), scorer.state.settings.stamp(entry.video, scorer.options))
            for entry in timeline.entries
        ]

    def finished(self, files: dict[str, list[Path]]) -> dict[int, Leg]:
        """By first entry. `files` are the folder's, by the first part of their names."""
        legs = {}
        for first, stamp in enumerate(self._stamps):
            for file in files.get(stamp, []):
                numbers = range(first, first + int(file.name.split("-")[1]))
                if numbers.stop <= len(self.timeline) and file == self._file(numbers):
                    legs[first] = Leg(numbers, file)
        return legs

    def make(self, numbers: range, advance: Advance, *, follows_on: bool) -> Iterator[Leg]:
        """The legs that start in `numbers`. The last runs on until a boundary is calm.

        With `follows_on`, another leg is known to end where `numbers` starts.
        """
        handover, recent = self._folder / f"recent-{self._stamps[0]}", None
        if follows_on and handover.exists() and (last := next(recall(handover))).from_segment == numbers.start:
            recent = last
        history_s = self._history_s + (0 if recent else WARM_UP_S)
        walk = _Walk(self.timeline, numbers, history_s, self._detector(numbers, recent), advance)
        walk.skip_to_start(follows_on)
        while (first := walk.position) < numbers.stop:
            # A failure may pass, so only a clean leg takes the name that counts as finished.
            store(attempt := self._folder / f"attempt-{self._stamps[first]}", _joined(walk.leg()))
            leg = range(first, walk.position)
            if follows_on and walk.recent and leg.stop < len(self.timeline):
                store(handover, [walk.recent])
            yield Leg(leg, attempt if walk.has_failed else attempt.replace(self._file(leg)))

    def unstored(self, advance: Advance) -> Iterator[Update]:
        """For a single video that cannot be read again, and may never end."""
        return _Walk(self.timeline, range(1), 0, self._detector(range(1), None), advance).leg()

    def _detector(self, numbers: range, recent: RecentMemory | None) -> Detector:
        return Detector(self._scorer, self._threshold, heat=self._heat, whole=numbers, recent=recent)

    def _file(self, numbers: range) -> Path:
        around = self.timeline.around(numbers, self._history_s)
        key = key_of(self._stamps[around.start : around.stop])
        return self._folder / f"{self._stamps[numbers.start]}-{len(numbers)}-{key}"


class _Walk:
    """One detector, from shortly before `numbers` on."""

    def __init__(
        self, timeline: Timeline, numbers: range, history_s: float, detector: Detector, advance: Advance
    ) -> None:
        self.recent: RecentMemory | None = None  # at the end of the last leg
        self.position = numbers.start  # the entry at whose start it stands
        self.has_failed = False  # in the last leg
        self._entries = timeline.entries
        self._numbers = numbers
        self._advance = advance
        self._problems: list[Gap | Failure] = []
        self._part = timeline[range(timeline.around(numbers, history_s).start, len(timeline))]
        self._number_of = {entry.video.name: entry.segment.number for entry in self._part.entries}
        from_s = self._entries[numbers.start].segment.offset_s - history_s
        frames = self._part.frames(self._problems.append, [(from_s, float("inf"))])
        self._findings: Iterator[Finding] = detector.over(frames)

    def skip_to_start(self, follows_on: bool) -> None:
        """To the first boundary in `numbers` that is calm. What lies before it is part of another's leg."""
        if self.position == 0:
            return
        for found in self._findings:
            if isinstance(found, Calm) and found.segment >= self._numbers.start and not follows_on:
                self.position = found.segment
                return
            if isinstance(found, Scores) and self._number_of[found.video] >= self._numbers.start and follows_on:
                self._findings = itertools.chain([found], self._findings)
                return
            if isinstance(found, Scores) and self._number_of[found.video] >= self._numbers.stop:
                break
        if not follows_on:
            self.position = self._numbers.stop

    def leg(self) -> Iterator[Update]:
        first, self.position = self.position, len(self._entries)
        number, reached_s = first, self._entries[first].wanted[0]
        try:
            with needing_memory(self._entries[first].video.name):
                for found in self._findings:
                    if isinstance(found, Calm) and found.segment > first:
                        self.position = found.segment
                        self.recent = replace(found.recent, from_segment=found.segment)
                        break
                    if isinstance(found, Scores):
                        if (current := self._number_of[found.video]) != number:
                            number, reached_s = current, 0.0
                        self._advance(found.time_s[-1] - reached_s)
                        reached_s = found.time_s[-1]
                    if isinstance(found, Scores | Event):
                        yield found
        except InputError as error:
            self._problems += [Failure(entry.video.name, str(error)) for entry in self._entries[number:]]
        problems = [p for p in self._problems if first <= self._number_of[p.video] < self.position]
        self._problems[:] = [p for p in self._problems if self._number_of[p.video] >= self.position]
        self.has_failed = any(isinstance(problem, Failure) for problem in problems)
        yield from problems


def _joined(updates: Iterable[Update]) -> Iterator[Update]:
    """Storing a clip's scores alone would cost as much as making them."""
    for video, group in itertools.groupby(updates, lambda update: isinstance(update, Scores) and update.video):
        if not video:
            yield from group
        while parts := cast(list[Scores], list(itertools.islice(group, CLIPS_AT_ONCE))):
            yield Scores.join(parts)


def _history_s(scorer: Scorer, fps: float) -> float:
    """How far back the footage lies that decides whether a boundary is calm."""
    smoothing, shape = scorer.state.scoring.smoothing, scorer.extractor.shape
    smoothing_s = REACH * smoothing.sigma / (fps if smoothing.unit == "frames" else 1)
    clip_s = max(shape.seconds or 0, shape.frames / fps)
    return max(UNSEEN_S + PAUSE_S, NEW_FOR_S + ABRUPT_S) + smoothing_s + scorer.extractor.history_s + 4 * clip_s
