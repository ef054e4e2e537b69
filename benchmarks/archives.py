"""Long footage, large banks and clusters."""

import itertools

import numpy as np
import torch

import videopatchcore
from reference import plain
from videopatchcore.demo import scene
from videopatchcore.signals.published import partitions
from videopatchcore.signals.published.detectors import load_detector
from videopatchcore.signals.published.objects import square_boxes
from videopatchcore.video.clips import cut_clips
from videopatchcore.video.file import VideoFile
from videopatchcore.video.writing import video_writer

from .measuring import timed, vpc
from .method import BACKEND, SETTINGS, detected_clips, ped2_extractor

FPS = 10


def length(footage, scratch):
    """Drawn footage that never repeats. In the long recording, the van and the runner come twice: 1% of it."""
    costs = {}
    for minutes in (3, 30):
        with video_writer(video := scratch / f"{minutes}.mp4", scene.SIZE, FPS) as write:
            parts = (scene.render(60, seed=seed, incidents=seed in (7, 22), fps=FPS) for seed in range(minutes))
            for index, picture in enumerate(itertools.chain.from_iterable(parts)):
                write(picture, index / FPS)
        model = video.with_suffix(".vpc")
        if not costs:
            vpc("fit", video, "-o", model)  # so that the export is cached
        fit = vpc("fit", video, "-o", model)
        costs[minutes] = fit, vpc("score", scratch / "3.vpc", video, "-o", scratch / "out", "--no-report")
    yield "Measure", "3 minutes", "30 minutes", "Ratio"
    yield from _growth(costs[3], costs[30])
    models = [scratch / f"{minutes}.vpc" for minutes in costs]
    yield "Model file", *(f"{model.stat().st_size / 1e6:.0f} MB" for model in models), ""
    again = [
        videopatchcore.load(m).score(scene.render(26, seed=99, incidents=True, fps=FPS), fps=FPS) for m in models
    ]
    yield "Events when the van and the runner come again", *(str(len(results.events)) for results in again), ""


def files(footage, scratch):
    """Recordings of two seconds each, all different."""
    costs = []
    for count in (200, 2000):
        (folder := scratch / str(count)).mkdir()
        pictures = (p for seed in itertools.count() for p in scene.render(60, seed=seed, fps=5))
        for number in range(count):
            with video_writer(folder / f"{number}.mp4", scene.SIZE, 5) as write:
                for index, picture in enumerate(itertools.islice(pictures, 10)):
                    write(picture, index / 5)
        model, small = scratch / "m.vpc", ("--set", "cells=96")
        if not costs:
            vpc("fit", folder, "-o", model, *small)  # so that the export is cached
        fit = vpc("fit", folder, "-o", model, *small)
        costs.append((fit, vpc("score", model, folder, "-o", scratch / "out", "--no-report")))
    yield "Measure", "200 files", "2,000 files", "Ratio"
    yield from _growth(*costs)


def _growth(small, large):
    for name, few, many in zip(("`fit`", "`score`"), small, large, strict=True):
        times = (f"{cost.seconds:.0f} s" for cost in (few, many))
        yield f"{name}, time", *times, f"{many.seconds / few.seconds:.1f}x"
        peaks = (f"{cost.peak_mb:.0f} MB" for cost in (few, many))
        yield f"{name}, peak memory", *peaks, f"{many.peak_mb / few.peak_mb:.2f}x"


def large_bank(footage, scratch):
    """A million spatial patches of Ped2's people. Pooling at every shift gives 625 for each, and not 49."""
    videos = [VideoFile(str(path), 30) for path in sorted((footage / "ped2/train").iterdir())]
    extractor, basis = ped2_extractor(videos[0])
    detect = load_detector(SETTINGS.detector, SETTINGS.classes, SETTINGS.memorize_confidence, BACKEND)
    runtime, pooling = BACKEND.runtime(basis.encoder), partitions.split_pooling(1536, 64)

    def shifted(item):
        crops = runtime.crops(item[0], item[1][None], 224, 224)
        features = partitions.local_features(*runtime(crops), pooling)
        windows = np.lib.stride_tricks.sliding_window_view(features.mean(0) + features.max(0), (4, 4), axis=(0, 1))
        return windows.mean((3, 4)).reshape(-1, 64)

    objects = []
    for clip in (c for v in videos for c in itertools.islice(cut_clips(v.frames(), extractor.shape), 0, None, 4)):
        pictures = np.stack([frame.rgb() for frame in clip.frames])
        boxes = square_boxes(detect(clip.key.rgb())[:, :4], SETTINGS.margin, clip.key.size)
        objects += [(pictures, box) for box in boxes]
        if len(objects) >= 1600:
            break
    rows = np.random.default_rng(0).permutation(np.concatenate(BACKEND.pool.spread(shifted, objects[:1600])))
    queries = [extractor.sight(*job).features["spatial"].query.vectors for _, *job in detected_clips(footage)]

    memory, bank = torch.from_numpy(rows), BACKEND.rows(rows)
    baseline, theirs = timed(lambda: [plain.distance(torch.from_numpy(q).split(49), memory) for q in queries])
    seconds, ours = timed(lambda: [bank.outliers(q, None, np.inf).max() for q in queries], 2)
    yield "Rows", "Patches in a clip", "`cdist`", "Here", "Ratio", "Largest difference"
    times = (f"{total / len(queries):.3f} s" for total in (baseline, seconds))
    patches, difference = np.mean([len(q) for q in queries]), np.abs(np.subtract(ours, theirs)).max()
    yield f"{len(rows):,}", f"{patches:.0f}", *times, f"{baseline / seconds:.0f}x", f"{difference:.0e}"


def ray(footage, scratch):
    ped2, model = footage / "ped2", scratch / "m.vpc"
    yield "Command on Ped2", "One process", "`--ray`"
    for command in (
        ("fit", ped2 / "train", "-o", model),
        ("score", model, ped2 / "test", "-o", scratch, "--no-report"),
    ):
        yield f"`{command[0]}`", *(f"{vpc(*command, *extra).seconds:.1f} s" for extra in ((), ("--ray",)))
