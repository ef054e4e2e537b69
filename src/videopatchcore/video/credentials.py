"""Keeping passwords out of everything that is shown, stored or sent."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import quote

from ..errors import UsageError


@dataclass(frozen=True)
class Address:
    """A URL that prints without its secrets."""

    url: str = field(repr=False)
    shown: str

    def __str__(self) -> str:
        return self.shown

    @classmethod
    def of(cls, text: str) -> Address:
        """`${NAME}` stands for an environment variable."""

        def expand(match: re.Match[str]) -> str:
            if match[1] not in os.environ:
                raise UsageError(f"The environment variable {match[1]} is not set.")
            # Before the host or as a parameter's value, a sign such as "@" or "&" would change the URL's meaning.
            is_plain_text = "@" in text[match.end() :] or re.search(r"=[^&/?]*$", text[: match.start()])
            return quote(os.environ[match[1]], safe="") if is_plain_text else os.environ[match[1]]

        url = re.sub(r"\$\{(\w+)\}", expand, text)
        return cls(url, without_secrets(url))


def is_url(text: str) -> bool:
    return bool(re.match(r"[A-Za-z][A-Za-z0-9+]+://", text))


def without_secrets(url: str) -> str:
    """The scheme, host and port. Cameras and webhooks put passwords in the path and the query too."""
    if not is_url(url):
        return url
    scheme, _, rest = url.partition("://")
    host = "..." if _ambiguous(rest) else re.split(r"[/?#]", rest.rpartition("@")[2])[0]
    return f"{scheme}://{host}"


def _ambiguous(rest: str) -> bool:
    """An "@" after a "/" may end a password with a slash in it, or lie inside one in the query."""
    return bool(re.search(r"[/?#].*@", rest))
