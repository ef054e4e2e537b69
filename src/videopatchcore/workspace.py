"""A run's scratch folder, which outlives an interruption so that the next run can go on from it.

It lies in the user's own cache and is written only by their runs, so its files can be pickles.
"""

import hashlib
import pickle
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from .errors import InputError, UsageError
from .storage import cache_folder, replacing, writing_cache
from .version import __version__

KEPT_DAYS = 14


def key_of(*facts: object) -> str:
    return hashlib.sha256(ascii((__version__, facts)).encode()).hexdigest()[:32]


@contextmanager
def workspace(key: str | None) -> Iterator[Path]:
    """Without a key, or while another run has this key's folder, the folder is a private one."""
    root = cache_folder() / "runs"
    with ExitStack() as stack:
        with writing_cache(root):
            root.mkdir(mode=0o700, exist_ok=True)
            _sweep(root.iterdir(), KEPT_DAYS * 86_400)
            folder = root / (key or "")
            if key is None or not _lock(folder, stack):
                key, folder = None, Path(tempfile.mkdtemp(dir=root))
                _lock(folder, stack)
        keep = False
        try:
            yield folder
        except BaseException as error:
            keep = key is not None and not isinstance(error, InputError | UsageError)
            raise
        finally:
            if not keep:
                shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def draft_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder on the same disk as `parent`. Those of killed runs are cleared away."""
    _sweep(parent.glob(".vpc-draft-*"), 60)
    with tempfile.TemporaryDirectory(prefix=".vpc-draft-", dir=parent) as name, ExitStack() as stack:
        _lock(Path(name), stack)
        (draft := Path(name, "new")).mkdir()
        yield draft


def store(path: Path, items: Iterable[object]) -> None:
    with writing_cache(path.parent), replacing(path) as draft, draft.open("wb") as file:
        for item in items:
            pickle.dump(item, file, pickle.HIGHEST_PROTOCOL)


def recall(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        while file.peek(1):
            yield pickle.load(file)


def _lock(folder: Path, stack: ExitStack) -> bool:
    try:
        folder.mkdir(exist_ok=True)
        stack.enter_context(FileLock(folder / "lock", timeout=0, thread_local=False))
    except Timeout, FileNotFoundError:
        return False
    return True


def _sweep(folders: Iterable[Path], age_s: float) -> None:
    for folder in folders:
        with suppress(OSError), ExitStack() as stack:
            if time.time() - folder.stat().st_mtime > age_s and _lock(folder, stack):
                shutil.rmtree(folder)
