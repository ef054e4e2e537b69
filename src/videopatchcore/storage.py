"""Where files go, and how they get there whole."""

import os
import re
import secrets
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import platformdirs

from .errors import VpcError


def in_the_way(path: Path) -> VpcError:
    return VpcError(f"{path} is in the way, and is not from an earlier run: choose another folder.")


def cache_folder() -> Path:
    folder = Path(os.environ.get("VPC_CACHE") or platformdirs.user_cache_dir("videopatchcore"))
    with writing_cache(folder):
        folder.mkdir(parents=True, exist_ok=True)
    return folder


def data_folder() -> Path:
    """For what must outlast a cleared cache."""
    return Path(os.environ.get("VPC_CACHE") or platformdirs.user_data_dir("videopatchcore"))


def writing_cache(folder: Path) -> AbstractContextManager[None]:
    return writing(f"scratch files to {folder}", " Set VPC_CACHE to another folder.")


def check_writable(path: Path) -> None:
    """Fail now, and not after the long work, if `path` cannot be written."""
    if path.is_dir():
        raise VpcError(f"Cannot write {path}: it is a folder.")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        probe = _draft_of(path)
        probe.touch()
        probe.unlink()


@contextmanager
def writing(what: object, advice: str = "") -> Iterator[None]:
    """The system's word for a full disk does not say which."""
    try:
        yield
    except OSError as error:
        raise VpcError(f"Cannot write {what}: {error.strerror}.{advice}") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft's path. It takes the place of `path` only if the block succeeds."""
    path = path.resolve()
    draft = _draft_of(path)
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, "utf-8", "backslashreplace")


def _draft_of(path: Path) -> Path:
    return path.with_name(f".vpc-{secrets.token_hex(6)}.part")


def starts_with(path: Path, pattern: bytes) -> bool:
    """Whether the start of a file matches a regular expression. That is how our own files are known."""
    try:
        with path.open("rb") as file:
            return bool(re.match(pattern, file.read(2048)))
    except OSError:
        return False


def check_outputs(folder: Path, witness: str, pattern: bytes, others: Sequence[str]) -> None:
    """Files may be replaced only if `witness` is among them, and starts as we write it."""
    check_writable(folder / witness)
    if not starts_with(folder / witness, pattern):
        for path in (folder / name for name in (witness, *others)):
            if path.exists():
                raise in_the_way(path)
