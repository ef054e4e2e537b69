"""Keeping one camera from flooding its owner. An event can be late for that, and is never left out."""

import math
from collections import defaultdict
from dataclasses import dataclass, field

AT_ONCE = 4


@dataclass
class _Turns:
    last: float = -math.inf  # when news last went out, or will go
    sent: int = 0  # since then
    open: dict[str, float] = field(default_factory=dict)  # by event: when it went out, or will go


class CoolDown:
    """Gives each kind of news one turn in `seconds` for each camera. What comes in between waits for the next."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._turns: dict[tuple[str, str], _Turns] = defaultdict(_Turns)

    def begin(self, camera: str, kind: str, id: str, now: float) -> float:
        """When it is due. What starts while delivered news is open is no repeat of that, so a few such pass."""
        turns = self._turns[camera, kind]
        if now >= turns.last + self._seconds:
            turns.last, turns.sent = now, 0
        elif now >= turns.last and (not turns.open or turns.sent >= AT_ONCE):
            turns.last, turns.sent = turns.last + self._seconds, 0
        turns.sent += 1
        turns.open[id] = max(now, turns.last)
        return turns.open[id]

    def is_open(self, camera: str, kind: str, id: str) -> bool:
        return id in self._turns[camera, kind].open

    def end(self, camera: str, kind: str, id: str) -> float | None:
        """When its beginning was due, if it had one."""
        return self._turns[camera, kind].open.pop(id, None)

    def end_all(self, camera: str, kind: str) -> None:
        self._turns[camera, kind].open.clear()
