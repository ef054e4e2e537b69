"""Draws a square where people stroll. In the incident version a van drives through, and later someone runs."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

SIZE = WIDTH, HEIGHT = 480, 270
FPS = 25
NORMAL_S = 40
INCIDENTS_S = 26
VAN_S = (4.0, 12.0)
RUNNER_S = (18.0, 21.0)

Colour = tuple[int, int, int]

COATS = [(58, 74, 112), (132, 58, 52), (64, 98, 72), (52, 52, 58), (168, 140, 84), (104, 84, 124)]
OFFSTAGE = 24
_FINE = 16  # OpenCV draws between pixels in fixed point


@dataclass(frozen=True)
class _Walker:
    enters_s: float
    speed: float  # pixels a second, negative towards the left
    y: float
    coat: Colour

    def x(self, time_s: float) -> float:
        return (-OFFSTAGE if self.speed > 0 else WIDTH + OFFSTAGE) + self.speed * (time_s - self.enters_s)


def render(seconds: float, *, seed: int, incidents: bool = False, fps: float = FPS) -> Iterator[np.ndarray]:
    random = np.random.default_rng(seed)
    background = _background()
    walkers = [
        _Walker(
            start + random.uniform(0, 2),
            random.choice([-1, 1]) * random.uniform(34, 46),
            random.uniform(150, 235),
            COATS[random.integers(len(COATS))],
        )
        for start in np.arange(-16, seconds, 2.2)
    ]
    if incidents:
        walkers.append(_Walker(RUNNER_S[0], -(WIDTH + 2 * OFFSTAGE) / (RUNNER_S[1] - RUNNER_S[0]), 200, COATS[0]))
    walkers.sort(key=lambda walker: walker.y)
    for index in range(round(seconds * fps)):
        time_s = index / fps
        picture = background.copy()
        for walker in walkers:
            if -OFFSTAGE < walker.x(time_s) < WIDTH + OFFSTAGE:
                _draw_walker(picture, walker, time_s)
        if incidents and VAN_S[0] < time_s < VAN_S[1]:
            # It comes at a walking pace and backs out again, so only its looks are odd.
            _draw_van(picture, -50 + 44 * min(time_s - VAN_S[0], VAN_S[1] - time_s), 244)
        yield picture


def _background() -> np.ndarray:
    picture = np.full((HEIGHT, WIDTH, 3), (196, 190, 178), np.uint8)
    for y in (132, 150, 172, 198, 228, 262):
        _line(picture, (0, y), (WIDTH, y), (176, 170, 160), 1)
    for x in range(-240, WIDTH + 241, 48):
        _line(picture, (240 + (x - 240) * 0.62, 116), (x, HEIGHT), (176, 170, 160), 1)
    for left, right, wall in ((0, 170, (188, 132, 104)), (170, 300, (214, 200, 168)), (300, 480, (148, 160, 170))):
        picture[:104, left:right] = wall
        for x in range(left + 16, right - 24, 38):
            for top, bottom in ((10, 38), (56, 88)):
                picture[top - 2 : bottom + 2, x - 2 : x + 22] = (236, 232, 222)
                picture[top:bottom, x : x + 20] = (70, 88, 108)
    picture[104:118] = (96, 128, 78)
    for x in (92, 236, 402):
        _line(picture, (x, 116), (x, 84), (88, 66, 48), 5)
        for dx, dy, radius in ((-12, 76, 15), (12, 74, 16), (0, 60, 17)):
            _oval(picture, (x + dx, dy), (radius, radius), (72 + dx // 2, 116 + dx // 2, 66))
    grain = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 7, (HEIGHT, WIDTH)), (0, 0), 0.9)
    return (picture + grain[..., None]).clip(0, 255).astype(np.uint8)


def _draw_walker(picture: np.ndarray, walker: _Walker, time_s: float) -> None:
    x, y, unit = walker.x(time_s), walker.y, 0.9 + (walker.y - 150) / 340
    swing = 6 * unit * np.sin(x / (6 * unit))
    _oval(picture, (x, y + 1), (9 * unit, 2.5 * unit), (158, 152, 142))
    for side in (-1, 1):
        _line(picture, (x, y - 18 * unit), (x + side * swing, y), (44, 46, 58), round(3 * unit))
    _oval(picture, (x, y - 26 * unit), (6 * unit, 11 * unit), walker.coat)
    _line(picture, (x, y - 32 * unit), (x - 0.7 * swing, y - 19 * unit), (210, 170, 142), 2)
    _oval(picture, (x, y - 41 * unit), (4.2 * unit, 4.6 * unit), (218, 178, 150))
    _oval(picture, (x, y - 43.5 * unit), (4.2 * unit, 2.6 * unit), (56, 42, 34))


def _draw_van(picture: np.ndarray, x: float, y: float) -> None:
    def panel(corners: list[tuple[int, int]], colour: Colour) -> None:
        points = np.round((np.array(corners) + np.array([x, y])) * _FINE).astype(np.int32)
        cv2.fillPoly(picture, [points], colour, cv2.LINE_AA, 4)

    _oval(picture, (x, y + 5), (52, 5), (150, 144, 136))
    panel([(-48, -4), (-48, -52), (22, -52), (36, -30), (48, -26), (48, -4)], (244, 196, 40))
    panel([(4, -47), (19, -47), (30, -30), (4, -30)], (120, 178, 214))
    for left in range(-44, -4, 12):
        panel([(left, -16), (left + 6, -34), (left + 12, -34), (left + 6, -16)], (200, 44, 40))
    for wheel in (-28, 28):
        _oval(picture, (x + wheel, y - 3), (10, 10), (28, 28, 30))
        _oval(picture, (x + wheel, y - 3), (4, 4), (206, 206, 210))


def _fine(point: tuple[float, float]) -> tuple[int, int]:
    return round(point[0] * _FINE), round(point[1] * _FINE)


def _line(picture: np.ndarray, a: tuple[float, float], b: tuple[float, float], colour: Colour, width: int) -> None:
    cv2.line(picture, _fine(a), _fine(b), colour, width, cv2.LINE_AA, 4)


def _oval(picture: np.ndarray, centre: tuple[float, float], radii: tuple[float, float], colour: Colour) -> None:
    cv2.ellipse(picture, _fine(centre), _fine(radii), 0, 0, 360, colour, -1, cv2.LINE_AA, 4)
