"""Whole commands against those of release 0.2.0."""

import os
import threading
from contextlib import suppress

from tests.releases import unpack_release

from .measuring import ffmpeg, vpc
from .method import ENCODER

LOOPS = {"ped2": 0, "alley-day": 0, "campus-clouds": 2, "station-bag": 10}
HOURS = ("02", "03", "10", "11")
ROUNDS = 3


def scoring(footage, scratch):
    sides = _sides(scratch)
    yield "Scene", "0.2.0", "Now", "Ratio"
    for scene, loops in LOOPS.items():
        videos = footage / scene / "test"
        if loops:
            videos = ffmpeg(videos / "test01.mp4", scratch / f"{scene}.mp4", "-c", "copy", loops=loops)
        for model, options in sides:
            vpc("fit", footage / scene / "train", "-o", model, **options)
        # In turns, so that a busy host slows both alike.
        rounds = [[_score(model, videos, options) for model, options in sides] for _ in range(ROUNDS)]
        yield _row(scene, *map(min, zip(*rounds, strict=True)))


def hours(footage, scratch):
    normal, other = (
        [next((footage / "room" / day).glob(f"*_{hour}0000.mp4")) for hour in HOURS]
        for day in ("train", "another-day")
    )
    fits, scores, sizes = [], [], []
    for model, options in _sides(scratch):
        with _Watched(scratch / "cache/runs") as runs:
            fits.append(vpc("fit", *normal, "-o", model, **options).seconds)
        sizes.append(runs.most_bytes / 1e6)
        scores.append(vpc("score", model, *other, "-o", model.with_suffix(""), "--no-report", **options).seconds)
    yield "Four hours of `room`", "0.2.0", "Now", "Ratio"
    yield _row("`fit`", *fits)
    yield _row("`score`", *scores)
    yield _row("`fit`'s scratch files, at most", *sizes, unit="MB")


def paper(footage, scratch):
    ped2, starts, scores = footage / "ped2", [], []
    moment = ffmpeg(ped2 / "test/Test002.mp4", scratch / "moment.mp4", "-vf", "geq=128", "-frames:v", "4")
    normal = [ffmpeg(path, scratch / path.name, "-vf", "fps=3") for path in sorted((ped2 / "train").iterdir())[:3]]
    for model, options in _sides(scratch):
        vpc("fit", *normal, "-o", model, "--preset", "paper", "--encoder", ENCODER, **options)
        starts.append(_score(model, moment, options, repeats=2))
        scores.append(_score(model, ped2 / "test/Test002.mp4", options))
    yield "`score` with `paper` and its detector", "0.2.0", "Now", "Ratio"
    yield _row("One blank clip", *starts)
    yield _row("Ped2's `Test002`", *scores)


def _sides(scratch):
    """The model's path and the options of `vpc`, for the release and for today's code."""
    source, own = unpack_release(scratch) / "src", os.environ | {"VPC_CACHE": str(scratch / "cache")}
    return (scratch / "old.vpc", {"env": own | {"PYTHONPATH": str(source)}}), (scratch / "new.vpc", {"env": own})


def _score(model, videos, options, repeats=1):
    return vpc(
        "score", model, videos, "-o", model.with_suffix(""), "--no-report", repeats=repeats, **options
    ).seconds


def _row(name, old, new, unit="s"):
    return name, *(f"{value:,.{int(value < 100)}f} {unit}" for value in (old, new)), f"{old / new:.1f}x"


class _Watched:
    """A folder's size, twice a second."""

    def __init__(self, folder):
        self.most_bytes = 0
        self._folder = folder
        self._stop = threading.Event()

    def __enter__(self):
        threading.Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, *error):
        self._stop.set()

    def _watch(self):
        while not self._stop.wait(0.5):
            with suppress(FileNotFoundError):
                self.most_bytes = max(self.most_bytes, sum(file.stat().st_size for file in self._folder.rglob("*")))
