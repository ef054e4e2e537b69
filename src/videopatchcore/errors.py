"""The errors that a user can act on. Each message is one sentence that names the cause."""


class VpcError(Exception):
    """Something that the user can put right: a file, a download, a setting."""


class InputError(VpcError):
    """One input cannot be used. Other inputs may still be."""


class UsageError(VpcError, ValueError):
    """The call itself is wrong."""
