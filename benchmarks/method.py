"""The published method: each stage against the plain transcription, and accuracy on Ped2."""

import itertools
import json

import numpy as np
import torch

import videopatchcore
from reference import plain
from videopatchcore.backends.backend import default_backend
from videopatchcore.backends.coreset import greedy_coreset
from videopatchcore.signals.extractor import View
from videopatchcore.signals.presets import resolve_settings
from videopatchcore.signals.published.detectors import load_detector
from videopatchcore.video.clips import ClipShape, cut_clips
from videopatchcore.video.file import VideoFile
from videopatchcore.video.mask import Mask

from .measuring import timed, vpc

ENCODER = "resnet50_clip.openai"
SETTINGS = resolve_settings("paper", {"encoder": ENCODER})
BACKEND = default_backend()


def ped2_extractor(video, precision="auto"):
    """With its basis."""
    settings, view = SETTINGS.model_copy(update={"precision": precision}), View((360, 240), 1.5)
    basis = settings.basis([video], view, Mask.of([], view.size), BACKEND, {})
    return settings.open(basis, BACKEND, {}), basis


def detected_clips(footage):
    """One clip from the middle of every other Ped2 test video, with its boxes."""
    detect = load_detector(SETTINGS.detector, SETTINGS.classes, SETTINGS.infer_confidence, BACKEND)
    for path in sorted((footage / "ped2/test").iterdir())[::2]:
        video = VideoFile(str(path), 30)
        clip = next(itertools.islice(cut_clips(video.frames(), ClipShape(4)), 20, None))
        yield video, clip, detect(clip.key.rgb())


def baseline_per_frame(clips):
    encoder = plain.Encoder(ENCODER)
    jobs = [([frame.rgb() for frame in clip.frames], boxes[:, :4]) for _, clip, boxes in clips]
    plain.clip_patches(encoder, jobs[0][0], jobs[0][1][:2], memorize=False)
    return timed(lambda: [plain.clip_patches(encoder, *job, memorize=False) for job in jobs])[0] / (4 * len(jobs))


def stages(footage, scratch):
    def row(name, baseline, ours):
        return name, f"{baseline:.3f} s", f"{ours:.3f} s", f"{baseline / ours:.1f}x"

    yield "Stage", "Baseline", "Here", "Ratio"
    clips = list(detected_clips(footage))
    baseline = baseline_per_frame(clips)
    for precision in ("float32", "int8"):
        encode = ped2_extractor(clips[0][0], precision)[0].encode
        seconds, _ = timed(lambda encode=encode: BACKEND.pool.spread(lambda job: encode(*job[1:]), clips), 2)
        yield row(f"Features for one Ped2 frame, {precision}", baseline, seconds / (4 * len(clips)))

    random = np.random.default_rng(0)
    points = random.normal(size=(50_000, 64)).astype(np.float32)
    baseline, theirs = timed(lambda: plain.coreset(torch.from_numpy(points), 5000))
    seconds, ours = timed(lambda: greedy_coreset(points, 5000, BACKEND.pool), 3)
    yield row(f"Coreset, 10% of 50,000 x 64 ({len(set(ours) & set(theirs)):,} rows alike)", baseline, seconds)

    rows, queries = (random.normal(size=(count, 64)).astype(np.float32) for count in (1_000_000, 490))
    baseline, theirs = timed(lambda: plain.distance(torch.from_numpy(queries).split(49), torch.from_numpy(rows)), 2)
    bank = BACKEND.rows(rows)
    seconds, ours = timed(lambda: bank.outliers(queries, None, np.inf).max(), 3)
    yield row(f"Search, 490 in 1,000,000 x 64 random rows (off by {abs(ours - theirs):.0e})", baseline, seconds)


def int8(footage, scratch):
    """On every fourth video of Ped2, starting with the second. The detector runs once."""
    for part in ("train", "test"):
        (scratch / part).mkdir()
        for path in sorted((footage / "ped2" / part).iterdir())[1::4]:
            (scratch / part / path.name).symlink_to(path)
    header, *rows = (footage / "ped2/labels.csv").read_text().splitlines()
    rows = [row for row in rows if (scratch / "test" / row.split(",")[0]).exists()]
    (scratch / "labels.csv").write_text("\n".join([header, *rows]))
    yield "Precision", "AUROC"
    for precision, boxes in (("int8", "save_boxes"), ("float32", "boxes")):
        options = {"preset": "paper", "encoder": ENCODER, "precision": precision, boxes: scratch / "boxes"}
        yield precision, f"{100 * videopatchcore.evaluate(scratch, **options).metrics['auroc']:.2f}"


def ped2(footage, scratch):
    cost = vpc("eval", footage / "ped2", "--preset", "paper", "--encoder", ENCODER, "-o", scratch)
    metrics = json.loads((scratch / "metrics.json").read_text())
    yield "AUROC", "RBDC", "TBDC", "Pixel AUROC", "Frames a second", "Peak memory"
    figures = (f"{100 * metrics[name]:.1f}" for name in ("auroc", "rbdc", "tbdc", "pixel_auroc"))
    yield *figures, f"{metrics['frames_per_second']:.1f}", f"{cost.peak_mb:,.0f} MB"
