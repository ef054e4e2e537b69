"""Which rows of the memories are too near in time to vouch for a moment of the normal footage."""

import itertools
from collections.abc import Mapping

import numpy as np

from ..memory.bank import Bank
from ..video.timeline import Timeline
from .holdout import BUDGET_S

# Footage from minutes away has the same light, clothes and clutter, and says little about tomorrow. Short
# footage must still have most of itself to be compared with, so it is never more than this share.
APART_S = 7200.0
APART_SHARE = 0.2
# Timelines count as laid end to end. Short clips may well be unrelated, so among those less is hidden.
APART_ACROSS_S = 8.0


class Apart:
    """`timelines` are by the id of their first source, which is what a timeline is called here."""

    def __init__(
        self,
        banks: dict[str, Bank],
        timelines: Mapping[int, Timeline],
        seconds: float,
        lasting: Mapping[str, np.ndarray],
    ) -> None:
        """`lasting` has a signal's rows that belong to all times, and are never hidden."""
        self._apart_s = min(APART_S, APART_SHARE * seconds)
        self._across_s = self._apart_s if seconds > BUDGET_S else APART_ACROSS_S
        lengths_s = [timeline.entries[-1].end_s for timeline in timelines.values()]
        self._laid_at_s = dict(zip(timelines, itertools.accumulate(lengths_s, initial=0.0), strict=False))

        # By source's id, which counts from 1: its timeline, and where it starts on that.
        places = [
            (first_id, e.segment.offset_s) for first_id, timeline in timelines.items() for e in timeline.entries
        ]
        owners, offsets_s = (np.array([0, *column]) for column in zip(*places, strict=True))
        laid_at_s = np.array([self._laid_at_s.get(owner, 0) for owner in owners])
        self._owners = {name: owners[bank.sources] for name, bank in banks.items()}
        self._times_s = {name: (laid_at_s + offsets_s)[bank.sources] + bank.times_s for name, bank in banks.items()}
        for name, rows in lasting.items():
            self._times_s[name][rows] = np.inf

    def hidden(self, name: str, first_id: int, time_s: float) -> np.ndarray:
        away_s = np.abs(self._times_s[name] - self._laid_at_s[first_id] - time_s)
        return (away_s < self._apart_s) & ((self._owners[name] == first_id) | (away_s < self._across_s))
