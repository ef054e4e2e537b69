"""The errors that a user can act on. Each message is one sentence that names the cause."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

_OUT_OF_MEMORY = re.compile("Insufficient memory|Failed to allocate|bad_alloc|out of memory|can't start new thread")


class VpcError(Exception):
    """Something that the user can put right: a file, a download, a setting."""

    def __init__(self, message: str) -> None:
        # A URL that was given in place of a file would be quoted with its password.
        super().__init__(re.sub(r"\b((?:rtsp|rtmp|http|mqtt)s?:/+)\S*@", r"\1", message, flags=re.IGNORECASE))


class InputError(VpcError):
    """One input cannot be used. Other inputs may still be."""


class UsageError(VpcError, ValueError):
    """The call itself is wrong."""


@contextmanager
def needing_memory(name: str) -> Iterator[None]:
    """Each library has its own way of saying that memory has run out."""
    try:
        yield
    except VpcError:
        raise
    except Exception as error:
        if isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(str(error)):
            raise InputError(f"Out of memory on {name}: free some, or use smaller pictures.") from error
        raise
