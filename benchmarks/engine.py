"""The ways into the engine, on the same footage."""

import os
import subprocess
import sys
from pathlib import Path

import av
import numpy as np

import videopatchcore

from .measuring import ffmpeg, timed, vpc


def ways_in(footage, scratch):
    """The same busy footage as one file, as a recorder's files, and pushed frame by frame."""
    train, path = footage / "avenue-part/train", scratch / "m.vpc"
    model = videopatchcore.fit(train / "11.mp4", output=path)
    whole = ffmpeg(train / "10.mp4", scratch / "whole.mp4", "-g", "25", "-sc_threshold", "0", "-bf", "0")
    ffmpeg(whole, scratch / "cut/%03d.mp4", "-c", "copy", "-f", "segment", "-segment_time", "2")
    for file in sorted((scratch / "cut").iterdir()):
        file.rename(file.with_name(f"gate_20270102_0137{2 * int(file.stem):02}.mp4"))

    def push(convert, **options):
        detector = model.detector(**options)
        with av.open(whole) as container:
            found = [f for frame in container.decode(video=0) for f in detector.push(convert(frame), frame.time)]
        return [item for item in found + detector.flush() if isinstance(item, videopatchcore.Scores)]

    ways = {
        "`Model.score`, one file": lambda: model.score(whole).scores,
        "`Model.score`, files of 2 s": lambda: model.score(scratch / "cut").scores,
        "`Detector.push`, PyAV's frames": lambda: push(lambda frame: frame),
        "`Detector.push`, RGB arrays": lambda: push(lambda frame: frame.to_ndarray(format="rgb24")),
        "`Detector.push`, PyAV's frames, with heat": lambda: push(lambda frame: frame, heat=True),
    }
    yield "Way in", "Frames a second", "Mean and largest difference in score"
    expected = None
    for name, way in ways.items():
        seconds, pieces = timed(way, 2)
        scores = np.concatenate([piece.score for piece in pieces])
        expected = scores if expected is None else expected
        difference = np.abs(scores - expected)
        yield name, f"{len(scores) / seconds:.0f}", f"{difference.mean():.3f}, {difference.max():.3f}"
    for name, videos in (("one file", whole), ("files of 2 s", scratch / "cut")):
        seconds = vpc("score", path, videos, "-o", scratch / "out", "--no-report", repeats=2).seconds
        yield f"`vpc score --no-report`, {name}", f"{len(expected) / seconds:.0f}", ""


def lock(footage, scratch):
    """By py-spy's samples of the threads that run, and of the one that holds Python's lock."""
    model = scratch / "m.vpc"

    def samples(videos, *options):
        spy = [
            Path(sys.executable).with_name("py-spy"),
            "record",
            "--nonblocking",
            "-f",
            "raw",
            "-o",
            scratch / "spy",
        ]
        score = [
            sys.executable,
            "-m",
            "videopatchcore",
            "score",
            model,
            videos,
            "-o",
            scratch / "out",
            "--no-report",
        ]
        subprocess.run(
            [*spy, *options, "--", *score], capture_output=True, env=os.environ | {"OMP_NUM_THREADS": "1"}
        )
        stacks = [line.rsplit(" ", 1) for line in (scratch / "spy").read_text().splitlines()]
        return sum(int(count) for stack, count in stacks if "importlib" not in stack)

    yield "Scene", "Work that holds the lock", "So many cores can be kept busy"
    for scene in ("ped2", "campus-clouds"):
        vpc("fit", footage / scene / "train", "-o", model)
        share = samples(footage / scene / "test", "--gil") / samples(footage / scene / "test")
        yield scene, f"{share:.0%}", f"{1 / share:.1f}"
