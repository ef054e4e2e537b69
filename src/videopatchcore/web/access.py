"""Where the page is served, and who may open it."""

import hmac
import ipaddress
import os
import re
import socket
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from ..errors import UsageError

TOKEN_VARIABLE = "VPC_WEB_TOKEN"
SHORTEST_TOKEN = 16


@dataclass(frozen=True)
class Access:
    host: str
    port: int
    public_url: str | None  # under which a proxy or a name leads here
    token: str | None = field(repr=False)

    @classmethod
    def of(cls, address: str, public_url: str | None = None) -> Access:
        """`address` is [HOST:]PORT. The token comes from the environment, and so stays out of process lists."""
        found = re.fullmatch(r"(?:\[?([\w.:-]+?)\]?:)?(\d{1,5})", address.strip())
        if not found or int(found[2]) > 65535:
            raise UsageError("The page's address is a port or HOST:PORT, such as 8080 or 0.0.0.0:8080.")
        if public_url and not re.fullmatch(r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d+)?(/[\w./~%-]*)?", public_url):
            raise UsageError(
                "The page's URL has to be like https://cameras.example.org/, without a password or a query."
            )
        host, token = (found[1] or "127.0.0.1").lower(), os.environ.get(TOKEN_VARIABLE) or None
        is_private = _is_loopback(host) and (not public_url or _is_loopback(urlsplit(public_url).hostname or ""))
        if (token or not is_private) and len(token or "") < SHORTEST_TOKEN:
            raise UsageError(
                f"A page that other machines can reach needs a token: set the variable {TOKEN_VARIABLE} "
                f"to a secret of at least {SHORTEST_TOKEN} characters."
            )
        return cls(host, int(found[2]), public_url and public_url.rstrip("/") + "/", token)

    def knows(self, host: str) -> bool:
        """Whether a request's host is ours. Another site can point a name of its own here, but not an address."""
        if _is_loopback(host) or host in (self.host, self.public_url and urlsplit(self.public_url).hostname):
            return True
        return self.token is not None and (_as_address(host) is not None or host == socket.gethostname().lower())

    @property
    def session(self) -> str:
        """What a browser keeps in place of the token."""
        return hmac.digest((self.token or "").encode(errors="replace"), b"session", "sha256").hex()

    def admits(self, secret: str) -> bool:
        given = secret.encode(errors="replace")
        return any(
            hmac.compare_digest(given, own.encode(errors="replace")) for own in (self.token, self.session) if own
        )


def _is_loopback(host: str) -> bool:
    return host == "localhost" or bool((address := _as_address(host)) and address.is_loopback)


def _as_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
