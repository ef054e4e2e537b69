"""Marks on pictures."""

from collections.abc import Iterable
from typing import Protocol

import cv2
import numpy as np

from ..engine.event import Event, Heat
from ..signals.patches import WHOLE_FRAME
from ..video.frame import Size

MARK = (255, 72, 56)
USUAL = (64, 208, 120)


class Picture(Protocol):
    """A `Frame`, or what is kept of one."""

    @property
    def at_s(self) -> float: ...

    @property
    def size(self) -> Size: ...

    @property
    def aspect(self) -> float: ...

    def rgb(self, size: Size) -> np.ndarray: ...


def jpeg(picture: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()


def shown_size(frame: Picture, longest: int) -> Size:
    """With square pixels, and no larger than `longest`."""
    height = min(frame.size[1], longest, longest / frame.aspect)
    return 2 * max(1, round(height * frame.aspect / 2)), 2 * max(1, round(height / 2))


def region_at(event: Event, time_s: float, peak_box: np.ndarray) -> np.ndarray | None:
    """The box to mark at this time on the timeline, following the event, in fractions of the frame."""
    row = np.searchsorted(event.track[:, 0], time_s + 1e-6) - 1
    if not event.times.start_s <= time_s < event.times.end_s or row < 0 or time_s > event.track[row, 1] + 0.3:
        return None
    if event.track[row, 0] <= event.times.peak_s < event.track[row, 1]:
        return peak_box
    low, high = event.track[row, 2:4], event.track[row, 4:]
    reach = np.maximum(high - low, np.minimum(peak_box[2:] - peak_box[:2], 0.3)) / 2
    return np.concatenate([(low + high) / 2 - reach, (low + high) / 2 + reach])


def mark(picture: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Outline a box (fractions of the frame) in place, leaving a little room around what is in it."""
    size = np.array(picture.shape[1::-1])
    width = max(2, round(size.max() / 320))
    low = np.maximum(box[:2] * size - 3 * width, width // 2).astype(int).tolist()
    high = np.minimum(box[2:] * size + 3 * width, size - 1 - width // 2).astype(int).tolist()
    return cv2.rectangle(picture, low, high, MARK, width)


def arrow(picture: np.ndarray, heading: np.ndarray, colour: tuple[int, int, int]) -> np.ndarray:
    """Through the picture's middle, in place. `heading` is a unit vector, to the right and down."""
    middle, half = np.array(picture.shape[1::-1]) / 2, heading * picture.shape[0] / 4
    tail, head = ((middle + side * half).astype(int).tolist() for side in (-1, 1))
    for shade, width in (((0, 0, 0), 8), (colour, 4)):
        cv2.arrowedLine(picture, tail, head, shade, width, cv2.LINE_AA, tipLength=0.25)
    return picture


def with_heat(picture: np.ndarray, heats: Iterable[Heat], threshold: float, *, dimmed: bool = True) -> np.ndarray:
    """Let the picture glow from half the threshold upwards."""
    height, width = picture.shape[:2]
    field = np.zeros((max(1, height // 4), max(1, width // 4)), np.float32)
    for heat in heats:
        if np.array_equal(heat.boxes, WHOLE_FRAME):
            continue
        corners = (heat.boxes * np.tile(field.shape[::-1], 2)).round().astype(int)
        for (x1, y1, x2, y2), level in zip(corners, heat.levels / threshold, strict=True):
            np.maximum(field[y1:y2, x1:x2], level, out=field[y1:y2, x1:x2])
    field = cv2.resize(cv2.GaussianBlur(field, (0, 0), field.shape[1] / 70), (width, height))
    top = max(float(field.max()), 1.0)
    strength = ((field - 0.35 * top) / (0.65 * top)).clip(0, 1)
    glow = cv2.applyColorMap((110 + 130 * strength).astype(np.uint8), cv2.COLORMAP_INFERNO)[..., ::-1]
    opacity = 0.62 * np.minimum(1, 2.5 * strength)[..., None]
    return ((0.7 if dimmed else 1) * picture * (1 - opacity) + glow * opacity).astype(np.uint8)


def close_up(frame: Picture, box: np.ndarray, reach: float, side: int = 256) -> np.ndarray:
    """A square around a box, `reach` frame heights wide. All of the frame if that is more than fits."""
    picture = frame.rgb(shown_size(frame, 1280))
    size = np.array(picture.shape[1::-1])
    if reach > 1:
        return cv2.resize(picture, (2 * side, round(2 * side / frame.aspect)), interpolation=cv2.INTER_AREA)
    extent = max(1, min(round(reach * size[1]), size.min()))
    left, top = ((box[:2] + box[2:]) / 2 * size - extent / 2).clip(0, size - extent).astype(int)
    crop = picture[top : top + extent, left : left + extent]
    return cv2.resize(crop, (side, side), interpolation=cv2.INTER_CUBIC if extent < side else cv2.INTER_AREA)


def caption(picture: np.ndarray, text: str) -> None:
    scale = max(0.4, picture.shape[0] / 640)
    (width, height), drop = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
    cv2.rectangle(picture, (0, 0), (width + 12, height + drop + 8), MARK, -1)
    cv2.putText(picture, text, (6, height + 4), cv2.FONT_HERSHEY_SIMPLEX, scale, (255, 255, 255), 1, cv2.LINE_AA)
