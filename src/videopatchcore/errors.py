"""The errors that a user can act on. Each message is one sentence that names the cause."""

import re


class VpcError(Exception):
    """Something that the user can put right: a file, a download, a setting."""

    def __init__(self, message: str) -> None:
        # A URL that was given in place of a file would be quoted with its password.
        super().__init__(re.sub(r"\b((?:rtsp|rtmp|http|mqtt)s?:/+)\S*@", r"\1", message, flags=re.IGNORECASE))


class InputError(VpcError):
    """One input cannot be used. Other inputs may still be."""


class UsageError(VpcError, ValueError):
    """The call itself is wrong."""
