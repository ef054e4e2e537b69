"""Keeping one camera from flooding its owner."""

from .messages import Message

OPENS = {"event_start": "event", "camera_change": "change", "offline": "offline"}
CLOSES = {"event_end": ("event", "change"), "online": ("offline",)}


class CoolDown:
    """Lets each kind of news through once in `seconds` for each camera.

    News inside that time is held back. If it is over by then, it is left out together with its end, and if
    it is still going on, it is sent late.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._next: dict[tuple[str, str], float] = {}
        self._held: dict[tuple[str, str], Message] = {}
        self._announced: set[tuple[str, str]] = set()

    def admit(self, message: Message | None, now: float) -> list[Message]:
        """What to deliver now. Call it regularly, with None if there is no message."""
        passed = []
        if message and message["type"] in OPENS:
            self._held[message["camera"], OPENS[message["type"]]] = message
        elif message and message["type"] in CLOSES:
            keys = {(message["camera"], kind) for kind in CLOSES[message["type"]]}
            passed = [message] if keys & self._announced else []
            self._announced -= keys
            self._held = {key: held for key, held in self._held.items() if key not in keys}
        for key in [key for key in self._held if now >= self._next.get(key, now)]:
            passed.append(self._held.pop(key))
            self._next[key] = now + self._seconds
            self._announced.add(key)
        return passed
