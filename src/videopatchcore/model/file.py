"""The model file: safetensors, with the header as JSON in its metadata."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from ..errors import InputError, UsageError, VpcError
from ..storage import check_writable, replacing
from ..version import __version__
from ..video.inputs import PICTURES, VIDEOS
from .layout import FORMAT, UnknownSignal, checksum, pack, unpack
from .state import State

KEY = "videopatchcore"
MAX_BYTES = 64 << 30

FileStamp = tuple[int, int, int] | None


class DamagedModel(InputError):
    pass


def read_model(path: Path) -> State:
    try:
        with path.open("rb") as stream:
            start = stream.read(1 << 10)
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than the limit for a model, {MAX_BYTES >> 30} GB.")
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror}.") from error
    damaged = DamagedModel(f"The model {path} is damaged: copy it again, or fit it again.")
    foreign = InputError(f"{path} is not a videopatchcore model.")
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if KEY not in metadata:
                raise foreign
            header = json.loads(metadata[KEY])
            if header["format"] > FORMAT:
                raise InputError(
                    f"The model {path} has format {header['format']}, and this version reads up to {FORMAT}: "
                    "upgrade videopatchcore."
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if checksum(metadata[KEY], arrays) != metadata["sha256"]:
            raise damaged
        return unpack(header, arrays)
    except UnknownSignal as error:
        raise InputError(
            f"The model {path} uses the signal '{error}', which this version lacks: upgrade it."
        ) from None
    except (SafetensorError, ValueError, KeyError, TypeError, ArithmeticError) as error:
        ours = start[8:9] == b"{" and f'"{KEY}"'.encode() in start
        raise damaged if ours else foreign from error


def replaced_model(path: Path) -> State | None:
    """The model that writing to `path` would replace. If anything else would be lost, that is raised."""
    if path.suffix.lower() in VIDEOS | PICTURES:
        raise UsageError(f"{path} is a name for footage, not for a model: choose one that ends in .vpc.")
    check_writable(path)
    if not path.exists() or path.stat().st_size == 0:
        return None
    try:
        return read_model(path)
    except DamagedModel:
        return None
    except InputError as error:
        raise VpcError(f"{error} It is not replaced: choose another name, or delete it first.") from error


def write_model(state: State, path: Path) -> None:
    fields, arrays = pack(state)
    # The standard library's JSON, because file names need not be valid Unicode.
    header = json.dumps(fields | {"written_by": __version__})
    try:
        with replacing(path) as draft:
            draft.touch()
            mode = draft.stat().st_mode
            save_file(arrays, draft, {KEY: header, "sha256": checksum(header, arrays)})
            draft.chmod(mode)
    except (OSError, SafetensorError) as error:
        raise VpcError(f"Cannot write {path}: {error}.") from error


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Held from reading a model to writing it back, so that two updates at once lose nothing."""
    path = path.resolve()
    if not path.is_file():
        yield
        return
    with FileLock(path.with_name(f".{path.name}.lock")):
        yield


def file_stamp(path: Path) -> FileStamp:
    """Changes whenever the file is written. Take it before reading."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
