"""Which of a camera's events are alerts. The others are held back, and stored all the same."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import cv2
import numpy as np

from ..errors import UsageError
from ..results.areas import Area
from ..signals.patches import WHOLE_FRAME, centres
from ..video.frame import Size
from ..video.mask import Mask
from .config import CameraOptions, Corners

GRID = 256
# An event from the learning time becomes an alert if the finished model still finds it after this long.
CONFIRMING_S = 3.0


@dataclass
class Trail:
    """What one event has done so far."""

    start: str | None
    is_fault: bool = False
    zones: list[str] = field(default_factory=list)
    is_in_alert_zone: bool = False
    has_left_ignored: bool = False
    provisional_until_s: float = -math.inf


class Rules:
    def __init__(self, options: CameraOptions, drawn: list[Area], is_provisional: Callable[[], bool]) -> None:
        """`drawn` are the areas from the page. `is_provisional` holds while a first model is being learned."""
        if unknown := set(options.alert_zones) - set(options.zones):
            raise UsageError(f"The alert zone {min(unknown)!r} is not among the camera's zones.")
        self.drawn = drawn
        self.fixed: list[Area] = []  # those of the options, once the picture's size is known
        self._options = options
        self._is_provisional = is_provisional
        self._masks = _masks(drawn)

    def draw(self, areas: list[Area]) -> None:
        self.drawn, self._masks = areas, _masks(self.fixed + areas)

    def fit_to(self, size: Size) -> list[str]:
        """The names of the regions that lie outside a picture of that size. They are left out."""
        options = self._options
        regions: list[tuple[str, str, Corners]] = [("ignore", "Ignored", corners) for corners in options.ignore]
        regions += [
            ("alert" if name in options.alert_zones else "zone", name, c) for name, c in options.zones.items()
        ]
        self.fixed, outside = [], []
        for kind, name, corners in regions:
            shares = (np.array(corners) / size).clip(0, 1)
            if np.ptp(shares, axis=0).min() > 0:
                self.fixed.append(Area.model_validate({"kind": kind, "name": name, "corners": shares.tolist()}))
            else:
                outside.append(name)
        self.draw(self.drawn)
        return outside

    def follow(self, trail: Trail, box: np.ndarray) -> None:
        """The event's oddest patch has been in that box, which is in fractions of the frame."""
        x, y = (centres(box).clip(0, 1) * (GRID - 1)).round().astype(int)
        is_ignored = any(inside[y, x] for area, inside in self._masks if area.kind == "ignore")
        trail.has_left_ignored |= is_everywhere(box) or not is_ignored
        self.touch(trail, box)

    def touch(self, trail: Trail, box: np.ndarray) -> None:
        left, top, right, bottom = (box.clip(0, 1) * (GRID - 1)).round().astype(int)
        for area, inside in self._masks:
            if area.kind != "ignore" and inside[top : bottom + 1, left : right + 1].any():
                trail.is_in_alert_zone |= area.kind == "alert"
                if area.name not in trail.zones:
                    trail.zones = [*trail.zones, area.name]

    def held_back(self, trail: Trail, lasts_s: float) -> str | None:
        """Why the event is no alert so far."""
        if trail.is_fault:
            return None
        if self._is_provisional():
            trail.provisional_until_s = lasts_s + CONFIRMING_S
        now = trail.start and datetime.fromisoformat(trail.start) + timedelta(seconds=lasts_s)
        schedule = self._options.schedule
        reasons = {
            "learning": lasts_s < trail.provisional_until_s,
            "ignored": not trail.has_left_ignored,
            "zone": not trail.is_in_alert_zone and any(area.kind == "alert" for area, _ in self._masks),
            "schedule": bool(now and schedule and not any(period.holds(now) for period in schedule)),
            "brief": lasts_s < self._options.least_duration_s,
        }
        return next((reason for reason, holds in reasons.items() if holds), None)


def is_everywhere(box: np.ndarray) -> bool:
    return np.array_equal(box, WHOLE_FRAME[0])


def _masks(areas: list[Area]) -> list[tuple[Area, np.ndarray]]:
    masks = []
    for area in areas:
        corners = (np.array(area.corners) * (GRID - 1)).round().astype(np.int32)
        mask = Mask(cv2.fillPoly(np.zeros((GRID, GRID), np.uint8), [corners], 1))
        masks.append((area, (mask.widened() if area.kind == "ignore" else mask).ignored))
    return masks
