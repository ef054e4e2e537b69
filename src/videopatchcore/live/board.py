"""A watch's cameras, as the page sees and steers them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..errors import UsageError
from ..results.areas import Area
from ..results.store import Stored
from .camera import Camera
from .delivery.alerts import Alerts
from .learning.learner import Learner

MOST_SHOWN = 256


class Board:
    def __init__(self, cameras: Sequence[Camera], alerts: Alerts) -> None:
        # A folder can hold thousands of recordings.
        self._cameras = cameras[:MOST_SHOWN]
        self._alerts = alerts

    def about(self) -> list[dict[str, Any]]:
        return [camera.about() | {"waiting_alerts": self._alerts.waiting(camera.name)} for camera in self._cameras]

    def picture(self, number: int) -> bytes | None:
        return self._cameras[number].picture()

    def draw(self, number: int, areas: list[Area]) -> None:
        self._cameras[number].draw(areas)

    def learn_more(self, number: int, seconds: float) -> None:
        self._learner(number).learn_more(seconds)

    def piece(self, number: int, piece: int) -> Path | None:
        return self._learner(number).file_of(piece)

    def strike(self, number: int, piece: int) -> None:
        self._learner(number).strike(piece)

    def note_incident(self, event: Stored) -> None:
        """What is marked so while its camera learns must not become normal."""
        for camera in self._cameras:
            if camera.name == event.camera and camera.learner and event.summary["start"]:
                camera.learner.strike_time(event.summary["start"], event.summary["lasts_s"])

    def _learner(self, number: int) -> Learner:
        if not (learner := self._cameras[number].learner):
            raise UsageError("Only a live camera with a model file of its own can learn.")
        return learner
