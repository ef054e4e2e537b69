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

        # By source's id: its timeline, and where it starts when all are laid end to end. Others are never near.
        count = 1 + max(first_id + len(timeline) for first_id, timeline in timelines.items())
        owners, starts_s = np.zeros(count, int), np.full(count, np.inf)
        for first_id, timeline in timelines.items():
            ids = slice(first_id, first_id + len(timeline))
            owners[ids] = first_id
            starts_s[ids] = [self._laid_at_s[first_id] + entry.segment.offset_s for entry in timeline.entries]
        self._owners = {name: owners[bank.sources] for name, bank in banks.items()}
        self._times_s = {name: starts_s[bank.sources] + bank.times_s for name, bank in banks.items()}
        for name, rows in lasting.items():
            self._times_s[name][rows] = np.inf

    def hidden(self, name: str, first_id: int, time_s: float) -> np.ndarray:
        away_s = np.abs(self._times_s[name] - self._laid_at_s[first_id] - time_s)
        return (away_s < self._apart_s) & ((self._owners[name] == first_id) | (away_s < self._across_s))
