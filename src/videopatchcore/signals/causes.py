"""What an event's cause is called."""

from typing import NamedTuple

from .presets import signal_kinds

# The one cause that is no signal: it is why several of them went off.
LIGHT = "light"


class Wording(NamedTuple):
    headline: str
    meaning: str


def causes() -> dict[str, Wording]:
    light = Wording("Light changed", "The light changed at once, in a way that the normal footage does not show.")
    return {name: Wording(kind.headline, kind.meaning) for name, kind in signal_kinds().items()} | {LIGHT: light}
