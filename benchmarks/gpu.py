"""The CUDA path: whether it agrees with the CPU's, and how fast it is."""

import av
import numpy as np
import torch
from sklearn.metrics import roc_auc_score

import videopatchcore
from reference import plain
from videopatchcore.research.datasets import open_dataset
from videopatchcore.signals.published.boxes import read_mot

from .measuring import timed
from .method import BACKEND, ENCODER


def cuda(footage, scratch):
    if not BACKEND.device:
        return
    ped2, boxes, paper = footage / "ped2", scratch / "boxes", {"preset": "paper", "encoder": ENCODER}
    yield "Preset", "Encoder", "AUROC on Ped2", "Frames a second"
    yield "`realtime`", "int8 on the CPU", *_measure(ped2, precision="int8")
    for precision in ("float32", "float16"):
        yield "`realtime`", f"{precision} on the GPU", *_measure(ped2, precision=precision)
    yield "`paper`, with DETR", "float16 on the GPU", *_measure(ped2, save_boxes=boxes, **paper)
    yield "`paper`, saved boxes", "float16 on the GPU", *_measure(ped2, boxes=boxes, **paper)
    yield "Plain baseline, saved boxes, features only", "float32 on the GPU", "", f"{_plain_fps(ped2, boxes):.0f}"


def _measure(dataset, **options):
    """`evaluate` would time the heat maps too."""
    boxes = {name: options[name] for name in ("boxes", "save_boxes") if name in options}
    model = videopatchcore.fit(dataset / "train", **options)
    seconds, results = timed(lambda: model.score(dataset / "test", **boxes))
    labels = open_dataset(dataset).labels
    truth = np.concatenate([labels[each.video].of(each.frame, each.time_s) for each in results.scores])
    return f"{100 * roc_auc_score(truth, results.frame_table()['score']):.1f}", f"{len(truth) / seconds:.0f}"


def _plain_fps(ped2, boxes):
    encoder, found = plain.Encoder(ENCODER, "cuda"), read_mot(next(boxes.glob("Test002.*")))
    with av.open(ped2 / "test/Test002.mp4") as container:
        frames = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    clips = [(frames[first : first + 4], found[first + 2][:, :4]) for first in range(0, len(frames), 4)]

    def encode():
        for frames, rows in clips:
            plain.clip_patches(encoder, frames, rows, memorize=False)
        torch.cuda.synchronize()

    return 4 * len(clips) / timed(encode, 2)[0]
