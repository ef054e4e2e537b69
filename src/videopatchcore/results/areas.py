"""Parts of a camera's picture that have a name or a purpose. They need no new fit."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

MOST_AREAS = 32
MOST_CORNERS = 64

Share = Annotated[float, Field(ge=0, le=1)]


class Area(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    # Events list the zones that they touch. If any is an alert zone, only what touches one of those is an alert.
    kind: Literal["zone", "alert", "ignore"]
    name: str = Field(min_length=1, max_length=60)
    corners: list[tuple[Share, Share]] = Field(min_length=3, max_length=MOST_CORNERS)  # in fractions of the frame


Areas = Annotated[list[Area], Field(max_length=MOST_AREAS)]
