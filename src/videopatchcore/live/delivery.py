"""Sending messages to a webhook or an MQTT broker, off the scoring path."""

import base64
import json
import queue
import threading
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from urllib.parse import SplitResult, unquote, urlsplit

from ..errors import UsageError
from ..extras import require_extra
from ..video.credentials import Address
from .messages import Message, message, slug

TIMEOUT_S = 5.0
PAUSES_S = (1.0, 4.0)  # between attempts
BACKLOG = 200

Send = Callable[[Message], None]


class Courier:
    """A queue and a thread for one destination. Each message that is given up on is reported."""

    def __init__(self, name: str, send: Send, report: Callable[[Message], None]) -> None:
        self._name, self._send, self._report = name, send, report
        self._queue: queue.Queue[Message | None] = queue.Queue()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="vpc-courier", daemon=True)
        self._thread.start()

    def post(self, item: Message) -> None:
        if self._queue.qsize() < BACKLOG:
            self._queue.put(item)
        else:
            self._fail("too many messages are waiting")

    def close(self) -> None:
        """Give what is waiting one try."""
        self._closing.set()
        self._queue.put(None)
        self._thread.join(TIMEOUT_S)
        if self._thread.is_alive():
            self._fail("the watch stopped first")

    def _run(self) -> None:
        while (item := self._queue.get()) is not None:
            for pause_s in (*PAUSES_S, None):
                try:
                    self._send(item)
                    break
                except Exception as error:  # sockets, HTTP and MQTT share no base class
                    if pause_s is None or self._closing.wait(pause_s):
                        self._fail(_reason(error))
                        break

    def _fail(self, reason: str) -> None:
        self._report(message("error", reason=f"A message for {self._name} was not delivered: {reason}."))


def webhook(text: str) -> tuple[str, Send]:
    address, parts = _parse(text, "webhook", ("http", "https"))
    headers = {"Content-Type": "application/json"}
    if parts.username is not None:
        secret = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
        headers["Authorization"] = "Basic " + base64.b64encode(secret.encode()).decode()
    url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    opener = urllib.request.build_opener(_NoRedirects)

    def send(item: Message) -> None:
        opener.open(urllib.request.Request(url, json.dumps(item).encode(), headers), timeout=TIMEOUT_S).close()

    return address.shown, send


def mqtt(text: str) -> tuple[str, Send]:
    address, parts = _parse(text, "MQTT broker", ("mqtt", "mqtts"))
    require_extra("mqtt", "MQTT")
    from paho.mqtt.client import Client
    from paho.mqtt.enums import CallbackAPIVersion

    def send(item: Message) -> None:
        # Messages are rare, and a connection for each cannot go stale.
        client = Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
        if parts.username is not None:
            client.username_pw_set(unquote(parts.username), parts.password and unquote(parts.password))
        if parts.scheme == "mqtts":
            client.tls_set()
        client.connect(parts.hostname or "", parts.port or (8883 if parts.scheme == "mqtts" else 1883))
        topic = f"{parts.path.strip('/') or 'videopatchcore'}/{slug(item['camera'])}"
        sent, deadline = client.publish(topic, json.dumps(item), qos=1), time.monotonic() + TIMEOUT_S
        try:
            while not sent.is_published():
                if client.loop(0.2) or time.monotonic() > deadline:
                    raise ConnectionError(0, "the broker refused it, or did not answer")
        finally:
            client.disconnect()

    return address.shown, send


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Following one would drop the body, and hand the password to another host."""

    def redirect_request(self, *arguments: object) -> None:
        return None


def _parse(text: str, kind: str, schemes: tuple[str, str]) -> tuple[Address, SplitResult]:
    address = Address.of(text)
    try:
        parts = urlsplit(address.url)
        valid = parts.scheme in schemes and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise UsageError(f"The {kind} must be a URL that starts with {schemes[0]}:// or {schemes[1]}://.")
    return address, parts


def _reason(error: BaseException) -> str:
    """Never the error's own text, which can quote the URL."""
    if isinstance(error, urllib.error.HTTPError):
        error.close()
        return f"HTTP status {error.code}"
    if isinstance(error, urllib.error.URLError) and isinstance(error.reason, BaseException):
        error = error.reason
    return getattr(error, "strerror", None) or type(error).__name__
