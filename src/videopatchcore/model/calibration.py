"""What held-out normal footage said about the scale of scores."""

from dataclasses import dataclass

from ..signals.signal import Positive, Scale


@dataclass(frozen=True)
class Moment:
    """A point in the normal footage that the rest of it does not explain well."""

    source: int
    time_s: float
    score: float
    cause: str


@dataclass(frozen=True)
class Calibration:
    scales: dict[str, Scale]  # by signal
    held_out_s: Positive
    alarms: int  # times that the held-out footage itself rose above the threshold
    least_normal: list[Moment]

    @property
    def false_alarms_per_hour(self) -> float:
        """The lowest rate that this much footage can vouch for: a Poisson bound at about 95%."""
        events = self.alarms + 1
        return events * (1 - 1 / (9 * events) + 1.645 / (3 * events**0.5)) ** 3 * 3600 / self.held_out_s
