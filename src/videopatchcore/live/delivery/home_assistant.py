"""The messages by which Home Assistant discovers a camera."""

import hashlib
from collections.abc import Iterator
from typing import Any

from ...version import __version__

PREFIX = "homeassistant"


def discovery(camera: str, topic: str, availability: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Topics and their payloads. `topic` is the camera's own."""
    id = "vpc_" + hashlib.sha256(topic.encode()).hexdigest()[:12]

    def from_state(template: str) -> dict[str, str]:
        return {"state_topic": f"{topic}/state", "value_template": f"{{{{ {template} }}}}"}

    def on_if(condition: str) -> dict[str, str]:
        return from_state(f"'ON' if {condition} else 'OFF'")

    entities: dict[tuple[str, str], dict[str, Any]] = {
        ("binary_sensor", "Unusual"): {**on_if("value_json.unusual"), "json_attributes_topic": f"{topic}/state"},
        ("binary_sensor", "Problem"): {
            **on_if("value_json.fault or value_json.state == 'offline'"),
            "device_class": "problem",
        },
        ("sensor", "Cause"): from_state("value_json.cause"),
        ("image", "Snapshot"): {"image_topic": f"{topic}/snapshot", "content_type": "image/jpeg"},
    }
    device = {"identifiers": [id], "name": camera, "manufacturer": "videopatchcore", "sw_version": __version__}
    for (platform, name), own in entities.items():
        common = {"name": name, "unique_id": f"{id}_{name.lower()}", "availability_topic": availability}
        yield f"{PREFIX}/{platform}/{id}/{name.lower()}/config", common | own | {"device": device}
