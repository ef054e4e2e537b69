"""When a picture is worth the encoder's time. The less has changed, the longer it can wait."""

from dataclasses import dataclass

import numpy as np

from .stillness import Stillness, changed_cells

# Even a still picture is encoded this often, so that no score depends on a distant frame.
REFRESH_S = 4.0
# One in which more than this many cells have changed is encoded at once. With fewer it waits for `glance_s`, and
# that many times as long if it has changed only faintly.
MUCH = 32
FAINT = 4
# What stands is looked at this often, and first after this much footage.
STANDING_EVERY_S = 16 / 15
FIRST_STANDING_S = 0.7


@dataclass(frozen=True)
class Glance:
    standing: np.ndarray | None  # which windows stand, if it is time to say


class Glances:
    """For one stretch of footage without a gap."""

    def __init__(self, glance_s: float, *, watches_standing: bool) -> None:
        self._glance_s = glance_s
        self._watches_standing = watches_standing
        self._blocks, self._time_s = np.zeros(0), 0.0  # of the last glance
        self._standing, self._standing_s = np.zeros(0, bool), 0.0  # the last windows that were given out

    def must_refresh(self, time_s: float) -> bool:
        return not self._blocks.size or _has_passed(REFRESH_S, self._time_s, time_s)

    def next(self, stillness: Stillness, time_s: float) -> Glance | None:
        must_refresh, standing = self.must_refresh(time_s), None
        is_standing_due = _has_passed(STANDING_EVERY_S, self._standing_s, time_s) or not self._standing.any()
        if self._watches_standing and (must_refresh or is_standing_due):
            can_tell = stillness.seen_s >= FIRST_STANDING_S and not stillness.may_be_frozen
            standing = stillness.standing_windows & can_tell
        stands_otherwise = standing is not None and not np.array_equal(standing, self._standing)
        if not (must_refresh or stands_otherwise or self._has_changed_enough(stillness.blocks, time_s)):
            return None
        self._blocks, self._time_s = stillness.blocks, time_s
        if standing is not None:
            self._standing, self._standing_s = standing, time_s
        return Glance(standing)

    def _has_changed_enough(self, blocks: np.ndarray, time_s: float) -> bool:
        if blocks is self._blocks:
            return False
        changed = changed_cells(blocks, self._blocks).sum()
        wait_s = 0 if changed > MUCH else self._glance_s if changed else FAINT * self._glance_s
        return not wait_s or _has_passed(wait_s, self._time_s, time_s)


def _has_passed(period_s: float, since_s: float, time_s: float) -> bool:
    """By fixed periods of the timeline, so that it does not matter where reading began."""
    return (time_s + 1e-6) // period_s != (since_s + 1e-6) // period_s
