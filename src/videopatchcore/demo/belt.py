"""Draws a hall with a conveyor belt, which pauses now and then. In the incident version four things go wrong."""

from collections.abc import Iterator

import cv2
import numpy as np

SIZE = WIDTH, HEIGHT = 480, 270
FPS = 10
NORMAL_S = 40
INCIDENTS_S = 54
BACKWARDS_S = (2.0, 6.0)
FALLEN_S = (12.0, 21.0)
STOPPED_S = (25.0, 41.0)
FROZEN_S = (45.0, 54.0)

SPEED = 40  # pixels a second
PAUSE_S, PAUSE_EVERY_S = 2, 10
LEFT, TOP, RIGHT, BOTTOM = 50, 96, 430, 146
LOOP = 960  # the belt's length


def render(seconds: float, *, seed: int, incidents: bool = False) -> Iterator[np.ndarray]:
    random = np.random.default_rng(seed)
    hall, belt, travelled = _hall(), _belt(random), 0
    picture = hall
    for index in range(round(seconds * FPS)):
        time_s = index / FPS
        backwards, fallen, stopped, frozen = (
            incidents and start_s <= time_s < end_s
            for start_s, end_s in (BACKWARDS_S, FALLEN_S, STOPPED_S, FROZEN_S)
        )
        if not (stopped or time_s % PAUSE_EVERY_S >= PAUSE_EVERY_S - PAUSE_S):
            travelled += (-1 if backwards else 1) * SPEED // FPS
        if not frozen:
            picture = hall.copy()
            picture[TOP:BOTTOM, LEFT:RIGHT] = np.roll(belt, travelled, axis=1)[:, : RIGHT - LEFT]
            if fallen:
                _draw_parcel(picture, 300, 200, 36)
            picture = (picture + random.normal(0, 4, (HEIGHT, WIDTH, 1))).clip(0, 255).astype(np.uint8)
        yield picture


def _hall() -> np.ndarray:
    picture = np.full((HEIGHT, WIDTH, 3), (178, 180, 176), np.uint8)
    picture[:70] = (126, 140, 156)
    for x in range(20, WIDTH, 76):
        picture[12:52, x : x + 52] = (208, 222, 232)
        picture[12:52, x + 25 : x + 27] = (126, 140, 156)
    for y in (170, 206, 250):
        picture[y, :] = (156, 158, 154)
    picture[176:182] = (226, 192, 60)
    picture[TOP - 4 : BOTTOM + 6, LEFT:RIGHT] = (96, 102, 110)
    for x in range(LEFT + 20, RIGHT, 84):
        picture[BOTTOM : BOTTOM + 20, x : x + 6] = (82, 86, 94)
    for x in (LEFT - 40, RIGHT):
        picture[76:166, x : x + 40] = (58, 104, 142)
        picture[86:98, x + 8 : x + 32] = (214, 224, 230)
    grain = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 9, (HEIGHT, WIDTH)), (0, 0), 1.2)
    return (picture + grain[..., None]).clip(0, 255).astype(np.uint8)


def _belt(random: np.random.Generator) -> np.ndarray:
    belt = np.full((BOTTOM - TOP, LOOP, 3), (52, 54, 58), np.uint8)
    for x in range(0, LOOP, 32):
        belt[:, x : x + 3] = (88, 90, 96)
    for x in range(0, LOOP, 48):
        _draw_parcel(belt, x + int(random.integers(8)), int(random.integers(6, 14)), int(random.integers(30, 40)))
    return belt


def _draw_parcel(picture: np.ndarray, x: int, y: int, width: int) -> None:
    picture[y : y + 30, x : x + width] = (122, 88, 52)
    picture[y + 2 : y + 28, x + 2 : x + width - 2] = (190, 146, 92)
    picture[y + 13 : y + 17, x + 2 : x + width - 2] = (224, 200, 156)
    picture[y + 4 : y + 10, x + 5 : x + 15] = (244, 244, 240)
