"""The model file: safetensors, with the rest as versioned JSON in its metadata."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import numpy as np
from filelock import FileLock
from pydantic import BaseModel, Field
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from ..errors import InputError, UsageError, VpcError
from ..memory.bank import COLUMNS, Bank
from ..networks.encoder import Encoder, EncoderRecord
from ..scoring.calibration import Calibration
from ..settings import Settings
from ..storage import check_writable, replacing
from ..version import __version__
from ..video.inputs import PICTURES, VIDEOS
from ..video.mask import Mask
from .state import Source, State, View, bank_names

FORMAT = 1
KEY = "videopatchcore"
MAX_BYTES = 64 << 30


class _Header(BaseModel):
    format: int = FORMAT
    written_by: str = __version__
    preset: str
    settings: Annotated[Settings, Field(discriminator="extractor")]
    view: View
    encoder: EncoderRecord
    sources: list[Source]
    calibration: Calibration


def digest_of(state: State) -> str:
    return _digest(*_pack(state))


def check_replaceable(path: Path) -> None:
    """`vpc fit -o *.mp4` must not cost the user a recording."""
    if path.suffix.lower() in VIDEOS | PICTURES:
        raise UsageError(f"{path} is a name for footage, not for a model: choose one that ends in .vpc.")
    check_writable(path)


def write_model(state: State, path: Path) -> None:
    header, tensors = _pack(state)
    try:
        with replacing(path) as draft:
            draft.touch()
            mode = draft.stat().st_mode
            save_file(tensors, draft, {KEY: header, "sha256": _digest(header, tensors)})
            draft.chmod(mode)
    except (OSError, SafetensorError) as error:
        raise VpcError(f"Cannot write {path}: {error}.") from error


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Held from reading a model to writing it back, so that two updates at once lose nothing."""
    path = path.resolve()
    with FileLock(path.with_name(f".{path.name}.lock")):
        yield


def read_model(path: Path) -> tuple[State, str]:
    """The state and its digest."""
    try:
        with path.open("rb") as stream:
            start = stream.read(1 << 10)
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than the limit for a model, {MAX_BYTES >> 30} GB.")
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror}.") from error
    damaged = InputError(f"The model {path} is damaged: copy it again, or fit it again.")
    foreign = InputError(f"{path} is not a videopatchcore model.")
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if KEY not in metadata:
                raise foreign
            text = metadata[KEY]
            fields = json.loads(text)
            if fields["format"] > FORMAT:
                raise InputError(
                    f"The model {path} has format {fields['format']}, and this version reads up to {FORMAT}: "
                    "upgrade videopatchcore."
                )
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if (digest := _digest(text, tensors)) != metadata["sha256"]:
            raise damaged
        return _unpack(_Header.model_validate(fields), tensors), digest
    except (SafetensorError, ValueError, KeyError, TypeError) as error:
        raise damaged if KEY.encode() in start else foreign from error


def _pack(state: State) -> tuple[str, dict[str, np.ndarray]]:
    header = _Header(
        preset=state.preset,
        settings=state.settings,
        view=state.view,
        encoder=state.encoder.record,
        sources=state.sources,
        calibration=state.calibration,
    )
    tensors = {"mask": state.mask.ignored}
    tensors |= {f"extractor/{name}": array for name, array in state.learned.items()}
    for name, bank in state.banks.items():
        tensors |= {f"memory/{name}/{column}": getattr(bank, column) for column in COLUMNS}
    if state.encoder.int8_graph is not None:
        tensors["encoder/int8.onnx"] = np.frombuffer(state.encoder.int8_graph, np.uint8)
    # The standard library's JSON, because file names need not be valid Unicode.
    return json.dumps(header.model_dump()), {name: np.ascontiguousarray(a) for name, a in tensors.items()}


def _unpack(header: _Header, tensors: dict[str, np.ndarray]) -> State:
    graph = tensors["encoder/int8.onnx"].tobytes() if header.encoder.precision == "int8" else None
    return State(
        header.preset,
        header.settings,
        header.view,
        Encoder(header.encoder, graph),
        Mask(tensors["mask"]),
        {name.removeprefix("extractor/"): a for name, a in tensors.items() if name.startswith("extractor/")},
        {
            name: Bank(*(tensors[f"memory/{name}/{column}"] for column in COLUMNS))
            for name in bank_names(header.settings)
        },
        header.sources,
        header.calibration,
    )


def _digest(header: str, tensors: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256(header.encode())
    for name, array in sorted(tensors.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()
