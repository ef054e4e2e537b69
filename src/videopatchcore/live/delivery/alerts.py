"""Which of a watch's messages are delivered, and when."""

import threading
import time
from collections.abc import Sequence

from ..messages import Message
from .cooldown import CoolDown
from .courier import Courier


class Alerts:
    """Any thread may add a message."""

    def __init__(self, couriers: Sequence[Courier], cooldown_s: float) -> None:
        self._couriers = couriers
        self._cooldown = CoolDown(cooldown_s)
        self._offline: dict[str, Message] = {}  # by camera
        self._lock = threading.Lock()

    def add(self, message: Message) -> None:
        if not self._couriers or "camera" not in message:
            return
        for courier in self._couriers:
            courier.destination.observe(message)
        with self._lock:
            if (due := self._due(message, time.monotonic())) is None:
                return
            if message["type"] == "event_update":
                # To those who were not told of its start, an event starts when it is no longer held back.
                message = message | {"type": "event_start"}
            for courier in self._couriers:
                courier.post(message, due)

    def waiting(self, camera: str) -> int:
        return sum(courier.waiting(camera) for courier in self._couriers)

    def _due(self, message: Message, now: float) -> float | None:
        camera, id, cooldown = message["camera"], message.get("id", ""), self._cooldown
        match message["type"]:
            case "event_start" | "event_update":
                if not (message.get("held_back") or cooldown.is_open(camera, "event", id)):
                    return cooldown.begin(camera, "event", id, now)
            case "camera_change":
                return cooldown.begin(camera, "change", id, now)
            case "event_end":
                dues = [due for kind in ("event", "change") if (due := cooldown.end(camera, kind, id)) is not None]
                return max(now, *dues) if dues else None
            case "offline" if camera not in self._offline:
                # No event outlasts its connection, even where a failure kept it from ending.
                cooldown.end_all(camera, "event")
                cooldown.end_all(camera, "change")
                self._offline[camera] = message
                return cooldown.begin(camera, "offline", "", now)
            case "online" if (due := cooldown.end(camera, "offline", "")) is not None:
                offline = self._offline.pop(camera)
                if due <= now:
                    return now
                # A connection that is back before its turn is no news.
                for courier in self._couriers:
                    courier.withdraw(offline)
        return None
