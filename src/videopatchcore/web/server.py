"""Serving the page from a thread."""

import socket
import threading
from dataclasses import replace

import uvicorn
from pydantic import BaseModel
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response

from ..backends.backend import Backend
from ..errors import VpcError
from ..results.page import render_page
from ..results.store import EventStore
from .access import Access
from .cameras import CameraRoutes, Cameras
from .events import EventRoutes
from .guard import Guard, cookie_name
from .routes import get, post
from .verdicts import Verdicts

MOST_CONNECTIONS = 200
SESSION_S = 365 * 86_400


class _Login(BaseModel):
    token: str


class Server:
    """It has its port from when it is made, and answers from `start` on."""

    def __init__(self, access: Access) -> None:
        self._socket = _listening(access)
        self._access = replace(access, port=self._socket.getsockname()[1])
        self._running: tuple[uvicorn.Server, threading.Thread] | None = None

    @property
    def port(self) -> int:
        return self._access.port

    @property
    def url(self) -> str:
        host = socket.gethostname() if self._access.host in ("0.0.0.0", "::") else self._access.host
        return self._access.public_url or f"http://{f'[{host}]' if ':' in host else host}:{self._access.port}/"

    def start(self, store: EventStore, backend: Backend, cameras: Cameras | None = None) -> None:
        page = render_page()
        verdicts = Verdicts(store, backend, cameras.note_incident if cameras else lambda _: None)
        routes = [
            get("/", lambda _: HTMLResponse(page)),
            post("/login", self._log_in),
            *EventRoutes(store, verdicts).routes(),
            *(CameraRoutes(cameras).routes() if cameras else [get("/api/cameras", lambda _: [])]),
        ]
        config = uvicorn.Config(
            Guard(Starlette(routes=routes), self._access),
            loop="asyncio",
            http="h11",
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,
            server_header=False,
            limit_concurrency=MOST_CONNECTIONS,
            timeout_graceful_shutdown=2,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=[[self._socket]], name="vpc-web", daemon=True)
        thread.start()
        self._running = server, thread

    def close(self) -> None:
        if self._running:
            server, thread = self._running
            server.should_exit = True
            thread.join()
        self._socket.close()

    def _log_in(self, request: Request, body: bytes) -> Response:
        if not self._access.admits(_Login.model_validate_json(body).token.strip()):
            return PlainTextResponse("That is not the token.", 403)
        response, is_https = Response(status_code=204), request.headers.get("origin", "").startswith("https:")
        response.set_cookie(
            cookie_name(self._access), self._access.session, SESSION_S, secure=is_https, httponly=True
        )
        return response


def _listening(access: Access) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in access.host else socket.AF_INET
        return socket.create_server((access.host, access.port), family=family)
    except OSError as error:
        reason = (error.strerror or "").partition(" (")[0]
        raise VpcError(f"Cannot serve the page on {access.host}:{access.port}: {reason}.") from None
