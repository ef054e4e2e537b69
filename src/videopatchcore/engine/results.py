"""All that scoring recordings gives."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..video.segment import Failure, Gap
from .event import Event
from .scores import Scores

Update = Scores | Event | Gap | Failure


@dataclass(frozen=True)
class Results:
    scores: list[Scores]  # one for each video
    events: list[Event]
    unseen: list[Gap]
    failed: list[Failure]

    @property
    def speed_not_judged(self) -> dict[str, float]:
        """The seconds of each video that have too few frames for speed and direction, where there are any."""
        return {scores.video: scores.speed_not_judged_s for scores in self.scores if scores.speed_not_judged_s}

    @classmethod
    def of(cls, updates: Iterable[Update]) -> "Results":
        results = cls([], [], [], [])
        pieces: list[Scores] = []
        for update in updates:
            match update:
                case Scores():
                    if pieces and pieces[0].video != update.video:
                        results.scores.append(Scores.join(pieces))
                        pieces = []
                    pieces.append(update)
                case Event():
                    results.events.append(update)
                case Gap():
                    results.unseen.append(update)
                case Failure():
                    results.failed.append(update)
        if pieces:
            results.scores.append(Scores.join(pieces))
        sort_by_start(results.events, [scores.video for scores in results.scores])
        return results


def sort_by_start(events: list[Event], videos: Iterable[str]) -> None:
    """They come in the order in which they end."""
    places = {video: place for place, video in enumerate(videos)}
    events.sort(key=lambda event: (places[event.video], event.start_s))
