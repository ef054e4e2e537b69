"""Events' evidence on disk: one file for each, which `score` and `watch` write and `learn` reads."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from ..errors import InputError, UsageError
from ..model.evidence import EventFacts, Evidence
from ..model.layout import checksum

EVIDENCE = "evidence"
SUFFIX = ".safetensors"


def write_evidence(evidence: Evidence, path: Path) -> None:
    facts, arrays = json.dumps(evidence.facts.model_dump()), evidence.arrays()
    path.write_bytes(save(arrays, {"event": facts, "sha256": checksum(facts, arrays)}))


def find_evidence(folder: Path, id: str) -> Evidence:
    if not re.fullmatch(r"[0-9a-f]{12}", wanted := id.strip().lower()):
        raise UsageError(
            f"{id!r} is no event's id. That has 12 letters and digits, as events.csv and watch give it."
        )
    if not (folder / EVIDENCE).is_dir():
        raise InputError(f"{folder} holds no evidence: give the folder that `score` or `watch --recordings` wrote.")
    if not (paths := sorted((folder / EVIDENCE).glob(f"*{wanted}{SUFFIX}"))):
        raise InputError(f"{folder} has no event {wanted}. It may not have ended yet, or have been replaced since.")
    return _read(paths[-1])


def all_evidence(folder: Path) -> Iterator[Evidence]:
    """Those that can be read. A running `watch` may delete one at any time."""
    for path in sorted((folder / EVIDENCE).glob(f"*{SUFFIX}")):
        with suppress(InputError):
            yield _read(path)


def _read(path: Path) -> Evidence:
    try:
        with safe_open(path, "numpy") as file:
            metadata, arrays = file.metadata(), {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if checksum(metadata["event"], arrays) != metadata["sha256"]:
            raise ValueError
        return Evidence.of(EventFacts.model_validate(json.loads(metadata["event"])), arrays)
    except (OSError, SafetensorError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged or cannot be read: score that footage again.") from error
