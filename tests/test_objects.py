import numpy as np
import pytest
import torch

import videopatchcore as vpc
from reference import plain
from videopatchcore.backends.backend import Backend
from videopatchcore.demo import scene
from videopatchcore.signals.extractor import View
from videopatchcore.signals.presets import resolve_settings
from videopatchcore.signals.published.boxes import read_mot
from videopatchcore.video.clips import cut_clips
from videopatchcore.video.mask import Mask
from videopatchcore.video.source import Arrays

from .conftest import decode, run

pytestmark = pytest.mark.slow

BOXES = [(30.3, 170.2, 60.8, 230.9), (200.5, 100.1, 215.2, 140.7)]


def write_boxes(path, frames):
    rows = [f"{f},-1,{x + 1},{y + 1},{r - x},{b - y},0.9\n" for f in range(1, frames + 1) for x, y, r, b in BOXES]
    path.write_text("".join(rows))
    return path


def observe(frames, preset, tmp_path, device):
    """One clip's features."""
    settings = resolve_settings(preset, {"encoder": "resnet50_clip.openai", "precision": "float32"})
    backend, options = Backend(1, lambda: device), {"boxes": write_boxes(tmp_path / "boxes.txt", len(frames))}
    basis = settings.basis([], View(scene.SIZE, 16 / 9), Mask.of([], scene.SIZE), backend, options)
    extractor = settings.open(basis, backend, options)
    (clip,) = cut_clips(Arrays(frames, 25).frames(), extractor.shape)
    return extractor.reader().job(clip)().features


@pytest.mark.parametrize(
    ("preset", "options", "frames", "device"),
    [
        ("paper", {}, 4, None),
        ("paper", {}, 4, "cpu"),
        ("paper-avenue", {"margin": 0, "channels": 32, "crop": 64}, 10, None),
        ("paper-avenue", {"margin": 0, "channels": 32, "crop": 64}, 10, "cpu"),
    ],
)
def test_patches_match_the_oracle(preset, options, frames, device, tmp_path):
    pictures = list(scene.render(frames / 25, seed=3))
    seen = observe(pictures, preset, tmp_path, device)
    encoder = plain.Encoder("resnet50_clip.openai")
    # OpenCV resizes in fixed point, so PyTorch's crops differ by single grey levels. That drowns the tiny means
    # that are memorized for a still box, so there only the queries are compared.
    for memorize in [False] if device else [False, True]:
        for name, tables in plain.clip_patches(encoder, pictures, BOXES, memorize=memorize, **options).items():
            ours = seen[name].memorize if memorize else seen[name].query
            error = np.linalg.norm(ours.vectors - torch.cat(tables).numpy()) / torch.cat(tables).norm()
            assert error < (0.1 if device else 1e-3), name


def test_distances_match_the_oracle_on_real_footage(shared, tmp_path):
    normal = decode(shared / "footage/ped2/train/Train001.mp4")[:24]
    unusual = decode(shared / "footage/ped2/test/Test004.mp4")[100:108]
    boxes = write_boxes(tmp_path / "boxes.txt", 24)
    model = vpc.fit(normal, fps=2, preset="paper", encoder="resnet50_clip.openai", precision="float32", boxes=boxes)
    ours = model.score(unusual, fps=2, boxes=boxes).scores[0].distances

    encoder = plain.Encoder("resnet50_clip.openai")
    memorized = [plain.clip_patches(encoder, normal[i : i + 4], BOXES, memorize=True) for i in range(0, 24, 4)]
    queried = [plain.clip_patches(encoder, unusual[i : i + 4], BOXES, memorize=False) for i in (0, 4)]
    for name in ("spatial", "temporal", "highlevel"):
        points = torch.cat([table for clip in memorized for table in clip[name]])
        memory = points[plain.coreset(points, len(points) // 4)]
        expected = np.repeat([plain.distance(clip[name], memory) for clip in queried], 4)
        np.testing.assert_allclose(ours[name], expected, atol=1e-3)


def test_the_published_method_finds_the_van(paper):
    model = vpc.load(paper / "paper.vpc")
    results = model.score(paper / "van.mp4", boxes=paper)
    assert results.scores[0].frame.tolist() == list(range(70))
    (event,) = results.events
    assert event.start_s < 7 < event.end_s
    assert event.cause in ("spatial", "temporal")
    assert event.box == (23, 158, 135, 270)


@pytest.mark.parametrize("frames", [1, 3, 6])
def test_tails_and_clips_without_objects_are_scored(paper, frames, tmp_path):
    (tmp_path / "none.txt").touch()
    pictures = decode(paper / "van.mp4")[:frames]
    (scores,) = vpc.load(paper / "paper.vpc").score(pictures, fps=5, boxes=tmp_path / "none.txt").scores
    assert len(scores.score) == frames and np.isfinite(scores.score).all()
    assert not scores.distances["spatial"].any() and not scores.distances["temporal"].any()
    assert scores.distances["highlevel"].all()


def test_saved_boxes_give_the_same_scores(paper, tmp_path):
    model = vpc.load(paper / "paper.vpc")
    first = model.score(paper / "van.mp4", boxes=paper, save_boxes=tmp_path)
    again = model.score(paper / "van.mp4", boxes=tmp_path)
    np.testing.assert_array_equal(first.scores[0].score, again.scores[0].score)


def test_two_videos_never_share_one_box_file(paper, tmp_path):
    (tmp_path / "van.mp4").write_bytes((paper / "normal.mp4").read_bytes())
    with pytest.raises(vpc.InputError, match="could hold the boxes of"):
        vpc.load(paper / "paper.vpc").score([paper / "van.mp4", tmp_path / "van.mp4"], boxes=paper)


@pytest.mark.parametrize(
    "text",
    [
        "2,-1,11.5,21,30,40,0.5,-1,-1,-1\n",
        "\ufeffMy boxes\r\nframe,id,left,top,width,height,conf\r\n\r\n2, 7, 11.5, 21, 30, 40, 0.5\r\n,,,,\r\n",
        "2;-1;11,5;21;30;40;0,5\n",
        "2,,11.5,21,30,40,0.5\n",
        "2 -1 11.5 21 30 40 0.5\n",
        "2\t-1\t11.5\t21\t30\t40\t0.5\n",
    ],
)
def test_box_files_as_people_save_them(text, tmp_path):
    (tmp_path / "boxes.txt").write_text(text)
    assert {k: v.tolist() for k, v in read_mot(tmp_path / "boxes.txt").items()} == {1: [[10.5, 20, 40.5, 60, 0.5]]}


def test_a_bad_box_row_is_named(tmp_path):
    (tmp_path / "boxes.txt").write_text("1,-1,1,1,5,5,1\n2,-1,1,oops,5,5,1\n")
    with pytest.raises(vpc.InputError, match="Line 2 of"):
        read_mot(tmp_path / "boxes.txt")


def test_weights_that_cannot_be_had_are_an_error(paper, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    done = run("fit", paper / "normal.mp4", "-o", tmp_path / "m.vpc", "--preset", "paper", status=1)
    assert "Cannot download model.safetensors of timm/resnet101_clip.openai" in done.stderr
    assert not (tmp_path / "m.vpc").exists()
