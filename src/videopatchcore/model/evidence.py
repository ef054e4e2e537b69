"""The patches that raised an event, in a form that outlives the footage and the fit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

Arrays = dict[str, np.ndarray]


class EventFacts(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    id: str = Field(pattern=r"^[0-9a-f]{12}$")
    video: str
    start_s: float
    end_s: float
    start: str | None
    end: str | None
    cause: str
    peak_score: float
    threshold: float
    was_blind: bool  # for some of it, the camera could not see
    feature_kind: dict[str, Any]

    def differing(self, feature_kind: dict[str, object]) -> str | None:
        """The first setting that keeps this event's evidence from meaning the same under those."""
        return next((name for name, value in feature_kind.items() if self.feature_kind.get(name) != value), None)


@dataclass(frozen=True)
class Marks:
    """One signal's flagged patches."""

    vectors: np.ndarray
    boxes: np.ndarray
    # Of what each belongs to. The look's own signal has no columns here, and a fault has the thumbnail.
    looks: np.ndarray


@dataclass(frozen=True)
class Evidence:
    facts: EventFacts
    marks: dict[str, Marks]  # by signal

    def arrays(self, prefix: str = "") -> Arrays:
        return {
            f"{prefix}{name}/{column}": np.ascontiguousarray(array)
            for name, marks in self.marks.items()
            for column, array in vars(marks).items()
        }

    @classmethod
    def of(cls, facts: EventFacts, arrays: Arrays, prefix: str = "") -> Evidence:
        """It raises a `ValueError` or `KeyError` if the arrays do not fit together."""
        names = sorted({key.removeprefix(prefix).partition("/")[0] for key in arrays if key.startswith(prefix)})
        marks = {n: Marks(*(arrays[f"{prefix}{n}/{c}"] for c in ("vectors", "boxes", "looks"))) for n in names}
        for each in marks.values():
            tables = vars(each).values()
            if not all(t.ndim == 2 and len(t) == len(each.boxes) and np.isfinite(t).all() for t in tables):
                raise ValueError
        return cls(facts, marks)
