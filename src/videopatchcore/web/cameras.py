"""The requests about a watch's cameras."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Route

from ..results.areas import Area, Areas
from ..results.store import Stored
from .routes import get, post

# By name: its kind, what it means, and its value from a camera's description.
METRICS: dict[str, tuple[Any, str, Any]] = {
    "online": (GaugeMetricFamily, "1 while pictures arrive.", lambda about: about["state"] == "online"),
    "score": (GaugeMetricFamily, "The latest score. 1 is the model's threshold.", lambda about: about["score"]),
    "lag_seconds": (GaugeMetricFamily, "How far scoring is behind the camera.", lambda about: about["lag_s"]),
    "open_events": (GaugeMetricFamily, "Events that are going on.", lambda about: len(about["open_events"])),
    "waiting_alerts": (GaugeMetricFamily, "Messages not delivered yet.", lambda about: about["waiting_alerts"]),
    "events": (CounterMetricFamily, "Events that have started.", lambda about: about["events"]),
    "frames": (CounterMetricFamily, "Frames that have arrived.", lambda about: about["frames"]),
    "dropped_frames": (CounterMetricFamily, "Frames that were not scored.", lambda about: about["dropped_frames"]),
}


class Cameras(Protocol):
    """A watch, as the page sees it. A camera goes by its place in `about`."""

    def about(self) -> Sequence[dict[str, Any]]: ...

    def picture(self, number: int) -> bytes | None: ...

    def draw(self, number: int, areas: list[Area]) -> None: ...

    def learn_more(self, number: int, seconds: float) -> None: ...

    def piece(self, number: int, piece: int) -> Path | None: ...

    def strike(self, number: int, piece: int) -> None: ...

    def note_incident(self, event: Stored) -> None: ...


class _Drawing(BaseModel):
    areas: Areas


class _More(BaseModel):
    seconds: float = Field(ge=10, le=7 * 86_400)


class _Strike(BaseModel):
    piece: int


class CameraRoutes:
    def __init__(self, cameras: Cameras) -> None:
        self._cameras = cameras
        self._count = len(cameras.about())
        self._registry = CollectorRegistry()
        self._registry.register(self)  # type: ignore[arg-type, unused-ignore]
        ProcessCollector(registry=self._registry)

    def routes(self) -> list[Route]:
        return [
            get("/healthz", self._health),
            get("/metrics", lambda _: Response(generate_latest(self._registry), media_type=CONTENT_TYPE_LATEST)),
            get("/api/cameras", lambda _: self._cameras.about()),
            get("/api/cameras/{number:int}/picture", self._picture),
            get("/api/cameras/{number:int}/pieces/{piece:int}", self._piece),
            post("/api/cameras/{number:int}/areas", self._draw),
            post("/api/cameras/{number:int}/learn", self._learn_more),
            post("/api/cameras/{number:int}/strike", self._strike),
        ]

    def collect(self) -> list[Metric]:
        """For Prometheus."""
        cameras, families = self._cameras.about(), []
        for name, (kind, meaning, value_of) in METRICS.items():
            families.append(family := kind(f"vpc_{name}", meaning, labels=["camera"]))
            for about in cameras:
                if (value := value_of(about)) is not None:
                    family.add_metric([about["name"].encode(errors="backslashreplace").decode()], value)
        return families

    def _health(self, request: Request) -> Response:
        """It needs no token, so it names nothing. A camera that is offline is no reason to restart the watch."""
        states = [about["state"] for about in self._cameras.about()]
        return PlainTextResponse(f"{states.count('online')} of {len(states)} cameras online\n")

    def _picture(self, request: Request) -> Response:
        if not (picture := self._cameras.picture(self._number(request))):
            raise HTTPException(404, "That camera has sent no picture yet.")
        return Response(picture, media_type="image/jpeg")

    def _piece(self, request: Request) -> Response:
        if not (path := self._cameras.piece(self._number(request), request.path_params["piece"])):
            raise HTTPException(404, "That footage is gone.")
        return FileResponse(path, media_type="video/mp4")

    def _draw(self, request: Request, body: bytes) -> None:
        self._cameras.draw(self._number(request), _Drawing.model_validate_json(body).areas)

    def _learn_more(self, request: Request, body: bytes) -> None:
        self._cameras.learn_more(self._number(request), _More.model_validate_json(body).seconds)

    def _strike(self, request: Request, body: bytes) -> None:
        self._cameras.strike(self._number(request), _Strike.model_validate_json(body).piece)

    def _number(self, request: Request) -> int:
        if (number := request.path_params["number"]) >= self._count:
            raise HTTPException(404, "There is no such camera.")
        return number
