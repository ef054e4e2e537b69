import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d
from scipy.stats import zscore
from sklearn.metrics import roc_auc_score

import videopatchcore as vpc
from videopatchcore.demo import scene
from videopatchcore.research.metrics import frame_metrics
from videopatchcore.research.published import Choice, Published

from .conftest import SMALL_ENCODER, encode, run

pytestmark = pytest.mark.slow


def test_eval_on_ped2_agrees_with_fit_score_and_scikit_learn(shared, tmp_path):
    ped2 = shared / "footage/ped2"
    metrics = json.loads(run("eval", ped2, "--json", "-o", tmp_path, "--maps").stdout)
    assert metrics["rbdc"] > 0.6 and metrics["tbdc"] > 0.75 and metrics["pixel_auroc"] > 0.85
    assert metrics["tracks"] == "derived from masks"
    assert np.load(tmp_path / "maps.npz")["Test004.mp4"].shape == (180, 16, 24)
    own_scores = (tmp_path / "scores.csv").read_text()
    run("fit", ped2 / "train", "-o", tmp_path / "m.vpc")
    run("score", tmp_path / "m.vpc", ped2 / "test", "-o", tmp_path, "--no-report")
    with (ped2 / "labels.csv").open() as labels, (tmp_path / "scores.csv").open() as scores:
        ranges = {
            r["video"]: range(int(r["first_frame"]), int(r["last_frame"]) + 1) for r in csv.DictReader(labels)
        }
        rows = [
            (int(r["frame"]) in ranges[Path(r["video"]).name], float(r["score"])) for r in csv.DictReader(scores)
        ]
    assert metrics["auroc"] == pytest.approx(roc_auc_score(*zip(*rows, strict=True)), abs=1e-4)
    assert metrics["auroc"] >= 0.99 and metrics["ranges_found"] == 12 and metrics["boxes_touching_mask"] >= 0.8
    assert metrics["protocol"] == "deployable" and len(own_scores.splitlines()) == 2011
    again = vpc.evaluate(ped2, scores=tmp_path / "scores.csv").metrics
    for name in ("auroc", "auroc_interval", "macro_auroc", "average_precision", "frames"):
        assert again[name] == pytest.approx(metrics[name], abs=1e-4)
    assert "scores.csv is in the way" in run("eval", ped2, "-o", tmp_path, status=1).stderr
    assert all((tmp_path / name).stat().st_size > 10_000 for name in ("roc.png", "scores.png"))

    run("learn", tmp_path / "m.vpc", ped2 / "test/Test004.mp4", "--from", 1, "--to", 6)
    still = {Path(event.video).stem for event in vpc.load(tmp_path / "m.vpc").score(ped2 / "test").events}
    assert "Test004" not in still and len(still) >= 9


def test_frame_metrics():
    scores = [np.array([0.1, 0.9, 0.5]), np.array([0.6, 0.2]), np.array([0.3, 0.7])]
    truths = [np.array(flags, bool) for flags in ([0, 1, 1], [0, 1], [0, 0])]
    metrics = frame_metrics(scores, truths)
    assert metrics["auroc"] == pytest.approx(7 / 12)
    assert (metrics["macro_auroc"], metrics["macro_videos"]) == (0.5, 2)
    assert metrics["auroc_interval"][0] < metrics["auroc"] < metrics["auroc_interval"][1]
    assert frame_metrics([scores[0]] * 5, [np.array([0, 0, 1], bool)] * 5)["auroc_interval"] == [0.5, 0.5]


def test_the_published_protocol_and_its_search():
    random = np.random.default_rng(0)
    videos = [random.random((200, 3)), 2 * random.random((100, 3))]
    local = gaussian_filter1d(zscore(np.concatenate(videos)[:, :2] ** 2 @ [0.7, 0.3]), 5)
    high = np.concatenate([gaussian_filter1d(zscore(video[:, 2] ** 2), 5) for video in videos])
    np.testing.assert_allclose(Published(videos, 2).scores(Choice(0.7, 0.9, 5)), 0.9 * local + 0.1 * high)
    assert Published(videos[:1], 1).search(videos[0][:, 1] > 0.5) == Choice(0, 1, 0)


def test_realtime_fits_each_shanghaitech_scene_apart(tmp_path):
    for folder in ("training", "testing", "testframemask"):
        (tmp_path / folder).mkdir()
    for camera, step in (("01", 1), ("02", -1)):
        encode(tmp_path / f"training/{camera}_001.avi", (p[::step] for p in scene.render(12, seed=1, fps=10)), 10)
        test = (p[::step] for p in scene.render(9, seed=2, incidents=True, fps=10))
        encode(tmp_path / f"testing/{camera}_0001.avi", test, 10)
        np.save(tmp_path / f"testframemask/{camera}_0001.npy", np.arange(90) > 45)
    table = run("eval", tmp_path, "--set", "cells=96").stdout
    assert "one model for each of 2 scenes" in table and "deployable" in table and "2 of 2 labelled ranges" in table


@pytest.fixture
def small(paper, tmp_path):
    for part, name in (("train", "normal"), ("test", "van")):
        (tmp_path / part).mkdir()
        shutil.copy(paper / f"{name}.mp4", tmp_path / part)
    (tmp_path / "labels.csv").write_text("video,start_s,end_s\nvan,5,11\n")
    return tmp_path


def test_the_studies_agree_with_eval_and_reuse_their_features(small, paper):
    options = ("--preset", "paper", "--encoder", SMALL_ENCODER, "--boxes", paper)
    out = small / "out"
    text = run("study", small, "-o", out, *options).stdout
    studies = json.loads((out / "studies.json").read_text())["studies"]
    assert [len(rows) for rows in studies.values()] == [2, 3, 3, 3, 3, 6, 2]
    assert "| mismatched |" in text and (out / "tsne.png").exists() and (out / "memories.png").exists()
    full = studies["Local and global stream (Table 5)"][2]
    for protocol, column in (("published", "auroc"), ("published-search", "auroc_searched")):
        metrics = json.loads(
            run("eval", small, "--json", "--protocol", protocol, "-o", small / "o", *options).stdout
        )
        assert vpc.evaluate(small, scores=small / "o/scores.csv").metrics["auroc"] == pytest.approx(
            metrics["auroc"]
        )
        assert (metrics["protocol"], metrics["frames"]) == (protocol, 68)
        assert metrics["auroc"] == pytest.approx(full[column], abs=1e-6)

    # As after an interruption: one video is done, and one is not.
    kept, lost = sorted((out / "features").iterdir())
    written = kept.stat().st_mtime_ns
    lost.unlink()
    run("study", small, "-o", out, *options, "--set", "power=1")
    assert sorted((out / "features").iterdir()) == [kept, lost] and kept.stat().st_mtime_ns == written
    run("study", small, "-o", out, *options, "--every", 2)
    assert len(list((out / "features").iterdir())) == 4


def test_a_paper_preset_is_localised_against_published_tracks(small, paper):
    (small / "tracks").mkdir()
    (small / "tracks/van.txt").write_text("".join(f"0,{frame},40,180,119,249\n" for frame in range(25, 56)))
    options = {"preset": "paper", "encoder": SMALL_ENCODER, "boxes": paper, "sigma_frames": 2}
    metrics = vpc.evaluate(small, tracks=small / "tracks", **options).metrics
    assert (metrics["tracks"], metrics["pixel_auroc"]) == ("published", None) and metrics["rbdc"] > 0.8


def test_the_published_protocol_needs_a_paper_preset(small):
    with pytest.raises(vpc.UsageError, match="needs one of the paper presets"):
        vpc.evaluate(small, protocol="published")
