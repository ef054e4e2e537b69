"""Each message as JSON in a POST."""

import base64
import json
import time
import urllib.error
import urllib.request
from collections.abc import Sequence
from email.utils import mktime_tz, parsedate_tz
from urllib.parse import unquote

from ...version import __version__
from ..messages import Message
from .destination import TIMEOUT_S, Destination, Undelivered, parse_url

# It is this message that the server will not take. Any other failure may pass, or be put right.
FINAL = (400, 413, 422)
LONGEST_WAIT_S = 3600


class Webhook(Destination):
    def __init__(self, url: str) -> None:
        address, parts = parse_url(url, "webhook", ("http", "https"))
        self.name = address.shown
        self._headers = {"Content-Type": "application/json", "User-Agent": f"videopatchcore/{__version__}"}
        if parts.username is not None:
            secret = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            self._headers["Authorization"] = "Basic " + base64.b64encode(secret.encode()).decode()
        self._url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        self._opener = urllib.request.build_opener(_NoRedirects)

    def send(self, messages: Sequence[Message]) -> None:
        request = urllib.request.Request(self._url, json.dumps(messages[0]).encode(), self._headers)
        try:
            self._opener.open(request, timeout=TIMEOUT_S).close()
        except urllib.error.HTTPError as error:
            error.close()
            wait_s = _wait_s(error.headers.get("Retry-After", ""))
            raise Undelivered(f"HTTP status {error.code}", wait_s=wait_s, is_final=error.code in FINAL) from None
        except OSError as error:
            cause = error.reason if isinstance(error, urllib.error.URLError) else error
            raise Undelivered(getattr(cause, "strerror", None) or type(cause).__name__) from None


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Following one would drop the body, and hand the password to another host."""

    def redirect_request(self, *arguments: object) -> None:
        return None


def _wait_s(retry_after: str) -> float:
    """That header holds seconds or a date."""
    if date := parsedate_tz(retry_after):
        return min(mktime_tz(date) - time.time(), LONGEST_WAIT_S)
    return min(int(retry_after), LONGEST_WAIT_S) if retry_after.strip().isdecimal() else 0
