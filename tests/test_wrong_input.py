"""What cannot be used gets one clear sentence."""

import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

import videopatchcore as vpc
from videopatchcore.demo import scene
from videopatchcore.signals.published.detectors import load_detector

from .conftest import BACKEND, SMALL_ENCODER, decode, encode, run


@pytest.mark.parametrize("count", [1, 2])
def test_a_video_shorter_than_a_clip(model, van, count, tmp_path):
    (scores,) = model.score(encode(tmp_path / "a.mp4", decode(van)[:count])).scores
    assert len(scores.score) == count and (scores.score < 1).all()


def test_all_black_normal_footage_is_refused():
    with pytest.raises(vpc.InputError, match="blank"):
        vpc.fit(np.zeros((60, 90, 160, 3), np.uint8), fps=5)


@pytest.mark.slow
def test_all_black_normal_footage_gives_a_paper_model_finite_scores(paper, tmp_path):
    black = encode(tmp_path / "normal.mp4", np.zeros((50, 270, 480, 3), np.uint8), fps=5)
    model = vpc.fit(black, preset="paper", encoder=SMALL_ENCODER, boxes=paper)
    results = model.score([black, paper / "van.mp4"], boxes=paper)
    assert all(np.isfinite(scores.score).all() for scores in results.scores)
    assert {event.video for event in results.events} == {str(paper / "van.mp4")}


def test_an_unreadable_folder_fails_alone(model, van, tmp_path, monkeypatch):
    (tmp_path / "locked").mkdir()
    shutil.copy(van, tmp_path)
    entries = Path.iterdir

    def refusing(path):  # permissions mean nothing to root
        if path.name == "locked":
            raise PermissionError(13, "Permission denied")
        return entries(path)

    monkeypatch.setattr(Path, "iterdir", refusing)
    results = model.score(tmp_path)
    assert [failure.reason for failure in results.failed] == [f"Cannot read {tmp_path}/locked: Permission denied."]
    assert len(results.events) == 1


def test_an_empty_name_is_not_the_current_folder(model):
    with pytest.raises(vpc.UsageError, match="name of the footage is empty"):
        model.learn("")


@pytest.mark.slow
def test_a_full_disk_is_named_and_earlier_results_stay(demo, van, incidents, small_disk, tmp_path, monkeypatch):
    run("score", demo / "demo.vpc", van, "-o", small_disk, "--no-report")
    earlier = (small_disk / "scores.csv").read_bytes()
    (small_disk / "ballast").write_bytes(bytes(shutil.disk_usage(small_disk).free - 100_000))
    done = run("score", demo / "demo.vpc", incidents, "-o", small_disk, status=1)
    assert done.stderr.endswith(f"vpc: Cannot write the results to {small_disk}: No space left on device.\n")
    assert (small_disk / "scores.csv").read_bytes() == earlier and not list(small_disk.glob(".vpc-*"))

    monkeypatch.setenv("VPC_CACHE", str(small_disk))
    done = run("score", demo / "demo.vpc", incidents, "-o", tmp_path, status=1)
    assert f"vpc: Cannot write scratch files to {small_disk}" in done.stderr


@pytest.mark.parametrize(("side", "message"), [(8200, "8200 x 8200 is above"), (60_000, "is above 8192 x 8192")])
def test_a_huge_picture_in_a_folder_is_refused_from_its_header(model, side, message, tmp_path):
    content = bytearray(cv2.imencode(".bmp", np.zeros((4, 4, 3), np.uint8))[1])
    content[18:26] = 2 * side.to_bytes(4, "little")
    (tmp_path / "1.bmp").write_bytes(content)
    with pytest.raises(vpc.InputError, match=message):
        model.score(tmp_path)


def test_a_huge_model_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.vpc").open("wb") as file:
        file.truncate((64 << 30) + 1)
    with pytest.raises(vpc.InputError, match="larger than the limit for a model, 64 GB"):
        vpc.load(tmp_path / "huge.vpc")
    (tmp_path / "huge.vpc").unlink()


def test_wrong_arrays(model):
    with pytest.raises(vpc.UsageError, match="pass fps"):
        model.score(np.zeros((1, 9, 16, 3), np.uint8))
    with pytest.raises(vpc.InputError, match=r"uint8, not \(9, 16, 3\) of float64"):
        model.score(np.zeros((1, 9, 16, 3)), fps=25)


def test_a_huge_picture_is_refused_from_its_header(model, tmp_path):
    (tmp_path / "huge.y4m").write_bytes(b"YUV4MPEG2 W16000 H9000 F25:1 C420\nFRAME\n")
    with pytest.raises(vpc.InputError, match="16000 x 9000 is above 8192 x 8192"):
        model.score(tmp_path / "huge.y4m")


def test_an_unwritable_output_is_reported_before_the_work(demo, van):
    for command in (["fit", "missing.mp4", "-o", van / "m.vpc"], ["score", demo / "demo.vpc", van, "-o", van]):
        assert run(*command, status=1).stderr.startswith("vpc: Cannot write")


@pytest.mark.slow
def test_with_the_weights_cached_no_connection_is_opened(demo, paper, tmp_path):
    if not shutil.which("strace"):
        pytest.skip("needs strace on PATH")
    load_detector("facebook/detr-resnet-50", ["person"], 0.5, BACKEND)
    short = encode(tmp_path / "short.mp4", scene.render(0.16, seed=1))
    for command in (["demo"], ["score", paper / "paper.vpc", short]):
        tracer = [
            "strace",
            "-f",
            "--seccomp-bpf",
            "-e",
            "trace=connect,sendto,sendmsg,execve",
            "-o",
            tmp_path / "calls",
        ]
        subprocess.run([*tracer, sys.executable, "-m", "videopatchcore", *command, "-o", tmp_path], check=True)
        calls = (tmp_path / "calls").read_text()
        assert "execve" in calls and "AF_INET" not in calls
