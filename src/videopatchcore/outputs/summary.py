"""What is remembered of a run while its rows stream to disk."""

from collections import defaultdict
from dataclasses import dataclass, field

from ..model.results import Event, Failure, Scores, Update
from ..video.frame import Gap
from .timeline import Timeline


@dataclass
class Summary:
    timelines: dict[str, Timeline] = field(default_factory=lambda: defaultdict(Timeline))
    events: list[Event] = field(default_factory=list)
    unseen: list[Gap] = field(default_factory=list)
    failed: list[Failure] = field(default_factory=list)

    @property
    def frames(self) -> int:
        return sum(timeline.frames for timeline in self.timelines.values())

    def add(self, update: Update) -> None:
        match update:
            case Scores():
                self.timelines[update.video].add(update)
            case Event():
                self.events.append(update)
            case Gap():
                self.unseen.append(update)
            case Failure():
                self.failed.append(update)

    def ranked(self) -> list[Event]:
        return sorted(self.events, key=lambda event: -event.peak_score)
