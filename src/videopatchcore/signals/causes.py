"""What an event's cause is called."""

from collections.abc import Sequence
from typing import NamedTuple

from .signal import Signal

# The one cause that is no signal: it is why several of them went off.
LIGHT = "light"


class Wording(NamedTuple):
    headline: str
    meaning: str


def causes(signals: Sequence[Signal]) -> dict[str, Wording]:
    light = Wording("Light changed", "The light changed at once, in a way that the normal footage does not show.")
    return {signal.name: Wording(signal.headline, signal.meaning) for signal in signals} | {LIGHT: light}
