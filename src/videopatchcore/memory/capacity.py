"""How much a memory keeps."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Capacity:
    """At most `rows` patches if that is set, and else `ratio` of them."""

    rows: int | None = None
    ratio: float = 1.0
    over_all: bool = False
