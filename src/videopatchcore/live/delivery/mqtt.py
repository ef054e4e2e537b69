"""One lasting connection to a broker: messages, and each camera's retained state."""

import json
import secrets
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from ...errors import UsageError
from ...extras import require_extra
from ..messages import Message, message, slug
from .destination import TIMEOUT_S, Destination, Undelivered, parse_url
from .home_assistant import discovery

if TYPE_CHECKING:
    from paho.mqtt.client import Client, MQTTMessageInfo
    from paho.mqtt.reasoncodes import ReasonCode

KEEPALIVE_S = 20
SILENT = "the broker cannot be reached, or does not answer"


class Mqtt(Destination):
    def __init__(self, url: str, cameras: Sequence[str], report: Callable[[Message], None]) -> None:
        """`cameras` are those that have a state. Recordings have none."""
        address, self._parts = parse_url(url, "MQTT broker", ("mqtt", "mqtts"))
        self._prefix = self._parts.path.strip("/") or "videopatchcore"
        if "+" in self._prefix or "#" in address.url:
            raise UsageError("A topic to publish to cannot hold + or #. In a password, write # as %23.")
        require_extra("mqtt", "MQTT")
        self.name = address.shown
        self._report = report
        self._states = {camera: _CameraState() for camera in cameras}
        # A connection has one last will, so it stands under the first camera.
        self._availability = f"{self._topic(cameras[0])}/availability" if cameras else None
        self._connected = threading.Event()
        self._trouble, self._reported = SILENT, set[str]()
        self._refused: dict[int, str] = {}
        self._under_way: tuple[Message, MQTTMessageInfo] | None = None
        self._client = self._new_client(is_modern=True)

    def open(self) -> None:
        self._client.loop_start()

    def close(self) -> None:
        if self._availability and self._connected.is_set():
            self._retain_all("offline")
            with suppress(RuntimeError):
                self._client.publish(self._availability, "offline", 1, retain=True).wait_for_publish(TIMEOUT_S)
        self._client.disconnect()
        self._client.loop_stop()

    def observe(self, message: Message) -> None:
        if (state := self._states.get(message["camera"])) and state.take(message) and self._connected.is_set():
            self._retain(f"{self._topic(message['camera'])}/state", json.dumps(state.fields))

    def send(self, messages: Sequence[Message]) -> None:
        (item,), topic = messages, self._topic(messages[0]["camera"])
        if not self._connected.wait(TIMEOUT_S):
            raise Undelivered(self._trouble)
        # The client itself sends again what a lost connection left unanswered.
        if not self._under_way or self._under_way[0] is not item:
            if "snapshot" in item and item["camera"] in self._states:
                with suppress(OSError):
                    self._retain(f"{topic}/snapshot", Path(item["snapshot"]).read_bytes())
            self._under_way = item, self._client.publish(topic, json.dumps(item), 1)
        sent = self._under_way[1]
        try:
            sent.wait_for_publish(TIMEOUT_S)
            if not sent.is_published():
                raise Undelivered(SILENT)
            refusal = self._refused.pop(sent.mid, None)
        except RuntimeError:  # the connection went just now
            refusal = SILENT
        self._under_way = None
        if refusal:
            raise Undelivered(refusal)

    def _new_client(self, *, is_modern: bool) -> Client:
        """Only MQTT 5 says when a message is refused."""
        from paho.mqtt.client import Client
        from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion

        protocol, parts = MQTTProtocolVersion.MQTTv5 if is_modern else MQTTProtocolVersion.MQTTv311, self._parts
        client = Client(CallbackAPIVersion.VERSION2, f"vpc{secrets.token_hex(8)}", protocol=protocol)
        if parts.username is not None:
            client.username_pw_set(unquote(parts.username), parts.password and unquote(parts.password))
        if parts.scheme == "mqtts":
            client.tls_set()
        if self._availability:
            client.will_set(self._availability, "offline", 1, retain=True)
        client.on_connect, client.on_publish = self._on_connect, self._on_publish
        client.on_disconnect = lambda *_: self._connected.clear()
        client.on_connect_fail = lambda *_: self._note(SILENT)
        client.reconnect_delay_set(1, 15)
        port = parts.port or (8883 if parts.scheme == "mqtts" else 1883)
        client.connect_async(parts.hostname or "", port, KEEPALIVE_S)
        return client

    def _on_connect(self, client: Client, _: object, flags: object, answer: ReasonCode, more: object) -> None:
        if answer == "Unsupported protocol version" and client.protocol == 5:
            client.disconnect()
            self._client = self._new_client(is_modern=False)
            self._client.loop_start()
        elif answer.is_failure:
            self._note(f"the broker refused the connection ({answer})")
        else:
            self._trouble, self._reported = SILENT, set()
            self._connected.set()
            if self._availability:
                for camera in self._states:
                    for topic, config in discovery(camera, self._topic(camera), self._availability):
                        self._retain(topic, json.dumps(config))
                self._retain_all()
                self._retain(self._availability, "online")

    def _on_publish(self, client: Client, _: object, number: int, answer: ReasonCode, more: object) -> None:
        self._refused.pop(number, None)  # numbers come round again
        if answer.is_failure:
            self._refused[number] = f"the broker refused a topic ({answer})"
            self._note(self._refused[number])

    def _note(self, trouble: str) -> None:
        self._trouble = trouble
        if trouble not in self._reported:
            self._reported.add(trouble)
            self._report(message("error", reason=f"{self.name}: {trouble}."))

    def _retain_all(self, last: str | None = None) -> None:
        for camera, state in self._states.items():
            fields = state.fields | ({"state": last} if last else {})
            self._retain(f"{self._topic(camera)}/state", json.dumps(fields))

    def _retain(self, topic: str, payload: str | bytes) -> None:
        self._client.publish(topic, payload, 1, retain=True)

    def _topic(self, camera: str) -> str:
        return f"{self._prefix}/{slug(camera)}"


class _CameraState:
    """It follows the messages at once, whatever the cool-down. Events that are held back have no part in it."""

    def __init__(self) -> None:
        self._state = "connecting"
        self._open: dict[str, bool] = {}  # by event: whether it is a fault
        self._latest: Message = {}

    @property
    def fields(self) -> dict[str, Any]:
        known = dict(self._open)
        latest = {name: self._latest.get(name) for name in ("id", "start", "cause", "zones", "settled")}
        now = {"unusual": bool(known), "fault": any(known.values()), "open_events": list(known)}
        return {"state": self._state, **now, **latest}

    def take(self, message: Message) -> bool:
        """Whether it has changed."""
        before, kind = self.fields, message["type"]
        if kind in ("online", "offline", "waiting"):
            self._state = kind
            if kind == "offline":
                self._open.clear()
        elif "id" in message and not message.get("held_back"):
            self._latest = message
            self._open[message["id"]] = self._open.get(message["id"], False) or kind == "camera_change"
            if kind == "event_end":
                del self._open[message["id"]]
        return self.fields != before
