"""Things that happen in the drawn square, for as long as a test needs."""

from dataclasses import replace

import cv2
import numpy as np

from videopatchcore.demo import scene

FPS = 10


def staged(seconds, *changes, seed=5):
    """Each change takes a picture and its time, and returns the picture."""
    for index, picture in enumerate(scene.render(seconds, seed=seed, fps=FPS)):
        for change in changes:
            picture = change(picture, index / FPS)
        yield picture


def van(*stops, y=244):
    """It drives straight from each (time, x) to the next, and is not there before the first or after the last."""
    times, places = zip(*stops, strict=True)

    def draw(picture, time_s):
        if times[0] <= time_s <= times[-1]:
            scene._draw_van(picture, np.interp(time_s, times, places), y)
        return picture

    return draw


def runner(start_s, y=170, x=None, speed=-170):
    walker = scene._Walker(start_s, speed, y, scene.COATS[0])

    def draw(picture, time_s):
        shifted_s = time_s if x is None else time_s + (x - walker.x(start_s)) / speed
        if time_s >= start_s and -24 < walker.x(shifted_s) < scene.WIDTH + 24:
            scene._draw_walker(picture, walker, shifted_s)
        return picture

    return draw


def during(start_s, end_s, change):
    return lambda picture, time_s: change(picture) if start_s <= time_s < end_s else picture


def toned(gain=1.0, gamma=1.0):
    curve = (255 * gain * (np.arange(256) / 255) ** gamma).clip(0, 255).astype(np.uint8)
    return lambda picture: cv2.LUT(picture, curve)


def noisy(deviation):
    def add_noise(picture):
        noise = np.random.default_rng(picture.sum()).normal(0, deviation, (*picture.shape[:2], 1))
        return (picture + noise).clip(0, 255).astype(np.uint8)

    return add_noise


def black(picture):
    return picture // 64


def white(picture):
    return 255 - (255 - picture) // 64


def through_blinds(picture):
    """Stripes of light, which no tone curve takes out."""
    y, x = np.mgrid[: picture.shape[0], : picture.shape[1]]
    return (picture * (0.45 + 0.2 * np.sin((x + y) / 6))[..., None]).astype(np.uint8)


def is_same(first, second):
    """Whether two events' tracks go together for most of the time that they share."""
    pairs = [abs(a[2:] - b[2:]).max() < 0.1 for a in first.track for b in second.track if a[0] == b[0]]
    return first.video == second.video and sum(pairs) > len(pairs) / 2


def without(model, *signals):
    """For a test in which people stand like statues, or which is about another signal's faint levels."""
    scales = model.state.calibration.scales
    scales |= {name: replace(scales[name], gain=0) for name in signals}
    return model
