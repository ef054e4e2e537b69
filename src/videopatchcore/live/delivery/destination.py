"""What a courier needs of the place that it delivers to."""

from collections.abc import Sequence
from urllib.parse import SplitResult, urlsplit

from ...errors import UsageError
from ...video.credentials import Address
from ..messages import Message

TIMEOUT_S = 5.0


class Undelivered(Exception):
    """Its reason never quotes a library's own text, which can hold the URL."""

    def __init__(self, reason: str, *, wait_s: float = 0, is_final: bool = False) -> None:
        self.reason = reason
        self.wait_s = wait_s  # that the other side asked for
        self.is_final = is_final  # this very message will never be taken


class Destination:
    name: str  # without secrets
    at_once = 1  # of one camera's messages

    def open(self) -> None:
        pass

    def close(self) -> None:
        pass

    def observe(self, message: Message) -> None:
        """Called at once for each message of a camera, whether or not it is delivered."""

    def wants(self, message: Message) -> bool:
        return True

    def send(self, messages: Sequence[Message]) -> None:
        raise NotImplementedError


def parse_url(text: str, kind: str, schemes: tuple[str, str]) -> tuple[Address, SplitResult]:
    address = Address.of(text)
    try:
        parts = urlsplit(address.url)
        valid = parts.scheme in schemes and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise UsageError(f"The {kind} must be a URL that starts with {schemes[0]}:// or {schemes[1]}://.")
    return address, parts
