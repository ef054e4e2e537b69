"""What every request has to pass."""

import re
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..results.page import render_login
from .access import Access

MOST_BODY_BYTES = 64 << 10
MOST_QUERY_BYTES = 1 << 10
WITHOUT_TOKEN = ("/login", "/healthz")
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def cookie_name(access: Access) -> str:
    """Browsers share cookies among a host's ports."""
    return f"vpc-{access.port}"


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        await (self._refusal(Request(scope)) or self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> Response | None:
        headers, path = request.headers, request.scope["path"]
        host = re.sub(r":\d+$", "", headers.get("host", "").lower()).strip("[]")
        if not self._access.knows(host):
            return PlainTextResponse("This is not the page's host name. To use it, give it as --web-url.", 421)
        if self._is_foreign(request):
            return PlainTextResponse("Requests from other sites are refused.", 403)
        if len(request.scope["query_string"]) > MOST_QUERY_BYTES:
            return PlainTextResponse(f"A query can have {MOST_QUERY_BYTES} bytes at most.", 414)
        if request.method == "POST":
            # No form can send JSON, and no other site's script can without asking first.
            if headers.get("content-type", "").partition(";")[0].strip() != "application/json":
                return PlainTextResponse("A request's body has to be JSON.", 415)
            if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MOST_BODY_BYTES:
                return PlainTextResponse(
                    f"A body has to state its length, of {MOST_BODY_BYTES} bytes at most.", 413
                )
        if self._access.token and path not in WITHOUT_TOKEN and not self._has_token(request):
            return (
                HTMLResponse(render_login(), 401) if path == "/" else PlainTextResponse("It needs the token.", 401)
            )
        return None

    def _is_foreign(self, request: Request) -> bool:
        """A link from elsewhere may open the page itself, as the one in an alert does."""
        headers = request.headers
        if request.method == "GET" and request.scope["path"] == "/" and headers.get("sec-fetch-dest") == "document":
            return False
        own = (headers.get("host", "").lower(), urlsplit(self._access.public_url or "").netloc.lower())
        if "origin" in headers and (headers["origin"].lower().partition("://")[2] or None) not in own:
            return True
        return headers.get("sec-fetch-site") in ("cross-site", "same-site")

    def _has_token(self, request: Request) -> bool:
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        return any(map(self._access.admits, (bearer, request.cookies.get(cookie_name(self._access), ""))))
