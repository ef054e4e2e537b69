"""The CUDA path: whether it agrees with the CPU's, and how fast it is."""

import av
import torch

import videopatchcore
from reference import plain
from videopatchcore.signals.published.boxes import read_mot

from .measuring import timed
from .method import BACKEND, ENCODER


def cuda(footage, scratch):
    """Boxes are read from FOOTAGE/ped2-boxes, or detected first, so that the detector's time does not count."""
    if not BACKEND.device:
        return
    ped2, boxes = footage / "ped2", footage / "ped2-boxes"
    yield "Preset", "Encoder", "AUROC on Ped2", "Frames a second"
    for precision in ("float32", "float16"):
        yield "`realtime`", f"{precision} on the GPU", *_measure(ped2, precision=precision)

    paper = {"preset": "paper", "encoder": ENCODER}
    if not boxes.exists():
        videopatchcore.evaluate(ped2, save_boxes=(boxes := scratch), **paper)
    yield "`paper`, saved boxes", "float16 on the GPU", *_measure(ped2, boxes=boxes, **paper)
    yield "Plain baseline, saved boxes, features only", "float32 on the GPU", "", f"{_plain_fps(ped2, boxes):.0f}"


def _measure(dataset, **options):
    metrics = videopatchcore.evaluate(dataset, **options).metrics
    return f"{100 * metrics['auroc']:.1f}", f"{metrics['frames_per_second']:.0f}"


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
