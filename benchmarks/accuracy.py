"""How the default preset's accuracy holds up under other footage and other settings."""

import numpy as np
from sklearn.metrics import roc_auc_score

import videopatchcore as vpc
from videopatchcore.research.datasets import open_dataset

from . import scenes
from .measuring import ffmpeg, timed

SCENES = ("ped2", "avenue-part", "umn-lawn")
# Which training videos are left out of a fit, to stand for unseen normal footage.
UNSEEN = {"ped2": slice(12, None), "avenue-part": slice(1, 2), "umn-lawn": slice(0, 1)}
# FFmpeg's options, and how many of the original frames each new one stands for.
CHANGES = {
    "none": None,
    "CRF 30": (["-crf", "30"], 1),
    "half the frame rate": (["-vf", r"select=not(mod(n\,2))", "-crf", "18"], 2),
    "twice the size": (["-vf", "scale=2*iw:2*ih", "-crf", "18"], 1),
    "10% brighter": (["-vf", "format=rgb24,lutrgb=r=1.1*val:g=1.1*val:b=1.1*val,format=yuv420p", "-crf", "18"], 1),
}
VARIATIONS = [
    {"cells": 240},
    {"dimensions": 128},
    {"memory_rows": 1000},
    {"colour": True},
    {"sigma_s": 0.25},
]
ENCODERS = ("resnet50_clip.openai", "resnet50.a1_in1k", "facebook/dinov2-small")


def robustness(footage, scratch):
    yield "Scene", "Measure", *CHANGES
    for scene in SCENES:
        data = open_dataset(footage / scene)
        train = [video.path for video in data.train]
        unseen = train[UNSEEN[scene]]
        whole, partial = vpc.fit(train), vpc.fit([path for path in train if path not in unseen])
        aurocs, shares = [], []
        for number, change in enumerate(CHANGES.values()):
            options, stride = change or (None, 1)
            tests, normal = (
                [
                    ffmpeg(p, scratch / f"{number}{scene}{p.parent.name}{p.name}", *options) if options else p
                    for p in paths
                ]
                for paths in ([video.path for video in data.test], unseen)
            )
            scores = whole.score(tests).scores
            pairs = zip(data.test, scores, strict=True)
            truth = np.concatenate([data.labels[video.name].of(stride * s.frame, s.time_s) for video, s in pairs])
            aurocs.append(f"{100 * roc_auc_score(truth, np.concatenate([s.score for s in scores])):.1f}")
            results = partial.score(normal)
            inside = sum(event.last_frame - event.first_frame + 1 for event in results.events)
            shares.append(f"{inside / sum(len(s.frame) for s in results.scores):.1%}")
        yield scene, "AUROC", *aurocs
        yield scene, "unseen normal frames in events", *shares


def settings(footage, scratch):
    yield "Setting", *SCENES
    for variation in VARIATIONS:
        results = [vpc.evaluate(footage / scene, **variation).metrics for scene in SCENES]
        name = " ".join(f"`{key}={value}`" for key, value in variation.items())
        yield name, *(f"{100 * m['auroc']:.1f}" for m in results)


def encoders(footage, scratch):
    names = [name for name in scenes.SCENES if name != "alley-day"]
    yield "Encoder", *names, "Frames a second on Ped2"
    for encoder in ENCODERS:
        runs = [scenes.scored(footage / name, encoder=encoder) for name in names]
        seconds, _ = timed(lambda model=runs[0].model: model.score(footage / "ped2/test"))
        yield (
            f"`{encoder}`",
            *(str(run.figures()) for run in runs),
            f"{sum(map(len, runs[0].truths)) / seconds:.0f}",
        )


def localisation(footage, scratch):
    metrics = vpc.evaluate(footage / "ped2").metrics
    yield "RBDC", "TBDC", "Pixel AUROC"
    yield [f"{100 * metrics[name]:.1f}" for name in ("rbdc", "tbdc", "pixel_auroc")]
