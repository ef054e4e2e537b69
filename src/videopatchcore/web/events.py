"""The requests about events."""

import io
import json
import zipfile

from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from ..results.store import EventStore, Stored, Verdict
from .routes import get, post
from .verdicts import MOST_COMPARED, Verdicts

SHOWN = {".jpg": "image/jpeg", ".mp4": "video/mp4"}


class _Since(BaseModel):
    since: int = -1


class _Judgement(BaseModel):
    verdict: Verdict | None


class EventRoutes:
    def __init__(self, store: EventStore, verdicts: Verdicts) -> None:
        self._store = store
        self._verdicts = verdicts

    def routes(self) -> list[Route]:
        return [
            get("/api/run", self._run),
            get("/api/events", self._listed),
            get("/api/events/{id}", lambda request: self._event(request).shown()),
            get("/api/events/{id}/download", self._download),
            get("/media/{id}/{kind}", self._media),
            post("/api/events/{id}/lesson", self._lesson),
            post("/api/events/{id}/verdict", self._judge),
        ]

    def _run(self, request: Request) -> object:
        """Nothing if the page has it already."""
        run = self._store.note("run")
        return None if run and run["scored_at"] == request.query_params.get("known") else run

    def _listed(self, request: Request) -> Response:
        since = _Since.model_validate(dict(request.query_params)).since
        self._verdicts.follow_models()
        return Response(self._store.listed(max(-1, min(since, 1 << 62))), media_type="application/json")

    def _media(self, request: Request) -> Response:
        path = self._store.file(self._event(request), request.path_params["kind"])
        if not path or path.suffix not in SHOWN:
            raise HTTPException(404, "That event has no such file.")
        return FileResponse(path, media_type=SHOWN[path.suffix])

    def _download(self, request: Request) -> Response:
        event, content = self._event(request), io.BytesIO()
        with zipfile.ZipFile(content, "w", strict_timestamps=False) as archive:
            archive.writestr("event.json", json.dumps(event.shown(), indent=1))
            for kind in ("clip", "snapshot", "heat", "region", "normal"):
                if (path := self._store.file(event, kind)) and path.suffix in SHOWN:
                    archive.write(path, kind + path.suffix)
        name = "".join(filter(str.isalnum, event.id.encode("ascii", "ignore").decode()))
        headers = {"Content-Disposition": f'attachment; filename="event-{name}.zip"'}
        return Response(content.getvalue(), headers=headers, media_type="application/zip")

    def _lesson(self, request: Request, body: bytes) -> object:
        proposal = self._verdicts.propose(self._event(request))
        return {"removes": [e.id for e in proposal.removes], "is_all": proposal.is_all, "compared": MOST_COMPARED}

    def _judge(self, request: Request, body: bytes) -> None:
        self._verdicts.give(self._event(request), _Judgement.model_validate_json(body).verdict)

    def _event(self, request: Request) -> Stored:
        if not (event := self._store.get(request.path_params["id"])):
            raise HTTPException(404, "That event is gone.")
        return event
