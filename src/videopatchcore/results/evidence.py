"""Events' evidence on disk: one file for each, which `score` and `watch` write and lessons read."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from ..errors import InputError, UsageError
from ..model.evidence import EventFacts, Evidence
from ..model.layout import checksum
from .store import EventStore, Stored

SUFFIX = ".safetensors"


def write_evidence(evidence: Evidence, path: Path) -> None:
    facts, arrays = json.dumps(evidence.facts.model_dump()), evidence.arrays()
    path.write_bytes(save(arrays, {"event": facts, "sha256": checksum(facts, arrays)}))


def find_event(store: EventStore, id: str) -> Stored:
    if not re.fullmatch(r"[0-9a-f]{12}(-\d+)?", wanted := id.strip().lower()):
        raise UsageError(
            f"{id[:40]!r} is no event's id. That has 12 letters and digits, as events.csv and watch give it."
        )
    if not (event := store.get(wanted)):
        raise InputError(f"{store.folder} has no event {wanted}. It may have been replaced or deleted since.")
    return event


def evidence_of(store: EventStore, event: Stored) -> Evidence:
    if not (path := store.file(event, "evidence")):
        reason = "it has not ended yet" if event.state == "open" else "its evidence was not stored, or is gone"
        raise InputError(f"The event {event.id} cannot be learned: {reason}.")
    try:
        with safe_open(path, "numpy") as file:
            metadata, arrays = file.metadata(), {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if checksum(metadata["event"], arrays) != metadata["sha256"]:
            raise ValueError
        return Evidence.of(EventFacts.model_validate(json.loads(metadata["event"])), arrays)
    except (OSError, SafetensorError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged or cannot be read: score that footage again.") from error


def readable_evidence(store: EventStore, events: Iterable[Stored]) -> Iterator[Evidence]:
    """A running `watch` may delete one at any time."""
    for event in events:
        with suppress(InputError):
            yield evidence_of(store, event)
