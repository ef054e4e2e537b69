"""What is remembered of a run while its rows stream to disk."""

from collections import defaultdict
from dataclasses import dataclass, field

from ..engine.event import Event
from ..engine.results import Update
from ..engine.scores import Scores
from ..video.segment import Failure, Gap
from .curves import Curves


@dataclass
class Summary:
    curves: dict[str, Curves] = field(default_factory=lambda: defaultdict(Curves))
    events: list[Event] = field(default_factory=list)
    unseen: list[Gap] = field(default_factory=list)
    failed: list[Failure] = field(default_factory=list)
    speed_not_judged: dict[str, float] = field(default_factory=lambda: defaultdict(float))  # seconds by video

    @property
    def frames(self) -> int:
        return sum(video.frames for video in self.curves.values())

    def add(self, update: Update) -> None:
        match update:
            case Scores():
                self.curves[update.video].add(update)
                if update.speed_not_judged_s:
                    self.speed_not_judged[update.video] += update.speed_not_judged_s
            case Event():
                self.events.append(update)
            case Gap():
                self.unseen.append(update)
            case Failure():
                self.failed.append(update)

    def ranked(self) -> list[Event]:
        return sorted(self.events, key=lambda event: -event.peak_score)
