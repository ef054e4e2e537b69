"""All that scoring recordings gives."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..video.segment import Failure, Gap
from .event import BOX_FIELDS, EVENT_FIELDS, LATER_FIELDS, Event
from .scores import Scores
from .sketch import sketch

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

    def frame_table(self) -> dict[str, np.ndarray]:
        """The columns of scores.csv, for `pandas.DataFrame` and its like."""
        whole, lengths = Scores.join(self.scores), [len(scores.frame) for scores in self.scores]
        videos = np.repeat(np.array([scores.video for scores in self.scores], object), lengths)
        return {"video": videos, "frame": whole.frame, "time_s": whole.time_s, "score": whole.score, **whole.levels}

    def event_table(self) -> dict[str, list[Any]]:
        """The columns of events.csv."""
        box = {name: [event.box[place] for event in self.events] for place, name in enumerate(BOX_FIELDS)}
        before, after = (
            {name: [getattr(event, name) for event in self.events] for name in names}
            for names in (EVENT_FIELDS, LATER_FIELDS)
        )
        return before | box | after

    def __repr__(self) -> str:
        counts = {
            "video": len(self.scores),
            "frame": sum(len(s.frame) for s in self.scores),
            "event": len(self.events),
        }
        problems = {"unseen gap": len(self.unseen), "failed input": len(self.failed)}
        counts |= {name: count for name, count in problems.items() if count}
        return f"<Results: {', '.join(f'{n:,} {name}' + 's' * (n != 1) for name, n in counts.items())}>"

    def _repr_html_(self) -> str:
        return sketch(repr(self)[1:-1], self.scores, self.events)

    @classmethod
    def of(cls, updates: Iterable[Update]) -> Results:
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
