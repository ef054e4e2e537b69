"""Keeping one camera from flooding its owner."""

from collections import Counter

from .messages import Message

OPENS = {"event_start": "event", "camera_change": "change", "offline": "offline"}
CLOSES = {"event_end": ("event", "change"), "online": ("offline",)}
AT_ONCE = 4

News = tuple[str, str, str | None]  # its camera, its kind, and its event's id


class CoolDown:
    """Lets each kind of news through once in `seconds` for each camera.

    News inside that time is held back. If it is over by then, it is left out together with its end, and if
    it is still going on, it is sent late. An event that starts while a delivered one is open is no repeat of
    that, so a few of those pass.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._next: dict[tuple[str, str], float] = {}
        self._sent: Counter[tuple[str, str]] = Counter()  # since the cool-down began
        self._held: dict[News, Message] = {}
        self._announced: set[News] = set()

    def admit(self, message: Message | None, now: float) -> list[Message]:
        """What to deliver now. Call it regularly, with None if there is no message."""
        passed = []
        if message and message["type"] == "offline":
            # No event outlasts its connection, even where a failure kept it from ending.
            self._announced = {n for n in self._announced if n[0] != message["camera"] or n[1] == "offline"}
        if message and message["type"] in OPENS:
            self._held[message["camera"], OPENS[message["type"]], message.get("id")] = message
        elif message and message["type"] in CLOSES:
            ended = {(message["camera"], kind, message.get("id")) for kind in CLOSES[message["type"]]}
            passed = [message] if ended & self._announced else []
            self._announced -= ended
            self._held = {news: held for news, held in self._held.items() if news not in ended}
        for news in list(self._held):
            key = news[:2]
            is_beside_another = any(other[:2] == key and other != news for other in self._announced)
            if now >= self._next.get(key, now):
                self._next[key], self._sent[key] = now + self._seconds, 0
            elif not is_beside_another or self._sent[key] >= AT_ONCE:
                continue
            passed.append(self._held.pop(news))
            self._sent[key] += 1
            self._announced.add(news)
        return passed
