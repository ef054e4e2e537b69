import random
import shutil
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

import videopatchcore as vpc
from videopatchcore import device
from videopatchcore.demo import scene
from videopatchcore.memory.coreset import greedy_coreset
from videopatchcore.memory.cuda import DeviceRows, device_coreset
from videopatchcore.memory.search import farthest, squared_norms
from videopatchcore.model import gathering, holdout, scanning

from .conftest import SMALL_ENCODER, encode, run

QUICK = {"encoder": SMALL_ENCODER, "cells": 96, "memory_rows": 300}
QUICK_OPTIONS = [word for name, value in QUICK.items() for word in ("--set", f"{name}={value}")]


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Eight videos, with the model and the results of unbroken runs."""
    folder = tmp_path_factory.mktemp("archive")
    (folder / "videos").mkdir()
    for seed in range(8):
        encode(folder / f"videos/{seed}.mp4", scene.render(20, seed=seed, fps=5), fps=5)
    run("fit", folder / "videos", "-o", folder / "m.vpc", *QUICK_OPTIONS)
    run("score", folder / "m.vpc", folder / "videos", "-o", folder / "out", "--no-report")
    return folder


def watch_reading(monkeypatch, module, interrupt_at):
    """The names of the videos that are read. Reading one of `interrupt_at` is interrupted, once."""
    read, observe = [], module.observe

    def watched(video, *arguments):
        if (name := Path(video.name).stem) in interrupt_at:
            interrupt_at.remove(name)
            raise KeyboardInterrupt
        read.append(name)
        return observe(video, *arguments)

    monkeypatch.setattr(module, "observe", watched)
    return read


def test_a_fit_resumes_without_repeating_videos(archive, monkeypatch):
    monkeypatch.setattr(gathering, "CHECKPOINT_EVERY", 3)
    read = watch_reading(monkeypatch, gathering, {"2", "5"})
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            vpc.fit(archive / "videos", **QUICK)
    assert vpc.fit(archive / "videos", **QUICK).digest == vpc.load(archive / "m.vpc").digest
    assert read == list("01234567")


def test_scoring_resumes_but_not_with_a_changed_file_or_model(archive, tmp_path, monkeypatch):
    videos, model = shutil.copytree(archive / "videos", tmp_path / "videos"), vpc.load(archive / "m.vpc")
    interruptions = {"3"}
    read = watch_reading(monkeypatch, scanning, interruptions)
    with pytest.raises(KeyboardInterrupt):
        model.score(videos)
    encode(videos / "1.mp4", scene.render(12, seed=2, incidents=True, fps=5), fps=5)
    results = model.score(videos)
    assert read == list("012" + "134567")
    assert [len(scores.frame) for scores in results.scores] == [100, 60] + [100] * 6

    read.clear()
    interruptions.add("1")
    with pytest.raises(KeyboardInterrupt):
        model.score(videos)
    model.learn(videos / "1.mp4")
    model.score(videos)
    assert read == list("0" + "01234567")


@pytest.mark.parametrize("command", ["fit", "score"])
def test_kill_9_at_random_moments_changes_nothing(archive, tmp_path, command):
    if command == "fit":
        arguments, result = ["fit", archive / "videos", "-o", tmp_path / "m.vpc", *QUICK_OPTIONS], "m.vpc"
    else:
        arguments = ["score", archive / "m.vpc", archive / "videos", "-o", tmp_path / "out", "--no-report"]
        result = "out/scores.csv"
    started = time.monotonic()
    run(*arguments)
    seconds, moments = time.monotonic() - started, random.Random(0)
    for _ in range(4):
        process = subprocess.Popen([sys.executable, "-m", "videopatchcore", *arguments], stderr=subprocess.DEVNULL)
        time.sleep(moments.uniform(0.4, 0.85) * seconds)
        process.kill()
        process.wait()
    run(*arguments)
    if command == "fit":
        assert vpc.load(tmp_path / result).digest == vpc.load(archive / result).digest
    else:
        assert (tmp_path / result).read_bytes() == (archive / result).read_bytes()


def test_a_bad_file_does_not_stop_a_fit(archive, tmp_path):
    (tmp_path / "bad.mp4").write_text("not a video")
    done = run("fit", tmp_path / "bad.mp4", archive / "videos", "-o", tmp_path / "m.vpc", *QUICK_OPTIONS, status=1)
    assert "bad.mp4 is not a readable video" in done.stderr
    assert vpc.load(tmp_path / "m.vpc").digest == vpc.load(archive / "m.vpc").digest


def test_the_held_out_sample_is_bounded(archive, monkeypatch):
    monkeypatch.setattr(holdout, "BUDGET_S", 50)
    assert vpc.fit(archive / "videos", **QUICK).info()["held_out_s"] == pytest.approx(60)


def sample_only_the_first(videos, monkeypatch):
    add = holdout.Holdout.add
    monkeypatch.setattr(holdout.Holdout, "add", lambda self, run: run.source <= videos and add(self, run))


def test_an_incident_outside_the_sample_still_heads_the_list(archive, tmp_path, monkeypatch):
    sample_only_the_first(8, monkeypatch)
    odd = encode(tmp_path / "odd.mp4", scene.render(14, seed=9, incidents=True, fps=5), fps=5)
    worst = vpc.fit([archive / "videos", odd], **QUICK).info()["least_normal"][0]
    assert worst["video"] == str(odd) and scene.VAN_S[0] < worst["time_s"] < scene.VAN_S[1] and worst["score"] > 1


def test_a_rare_activity_in_the_normal_footage_raises_no_event(archive, tmp_path, monkeypatch):
    # Outside the sample it cannot raise the threshold, so only the memories can excuse it.
    sample_only_the_first(2, monkeypatch)
    videos = [
        encode(tmp_path / f"{seed}.mp4", scene.render(24, seed=seed, incidents=seed > 1, fps=10), fps=10)
        for seed in range(4)
    ]
    assert [event.cause for event in vpc.fit(videos[:2]).score(videos[3]).events] == ["appearance", "motion"]
    assert vpc.fit(videos[:3], memory_rows=1000).score(videos[3]).events == []


def test_a_fit_that_cannot_be_saved_is_not_repeated(archive, tmp_path, monkeypatch):
    read = watch_reading(monkeypatch, gathering, set())
    with monkeypatch.context() as broken, pytest.raises(vpc.VpcError, match="Cannot write"):
        broken.setattr("videopatchcore.model.file.save_file", Mock(side_effect=OSError(28, "No space left")))
        vpc.fit(archive / "videos", output=tmp_path / "m.vpc", **QUICK)
    vpc.fit(archive / "videos", output=tmp_path / "m.vpc", **QUICK)
    assert read == list("01234567")
    assert vpc.load(tmp_path / "m.vpc").digest == vpc.load(archive / "m.vpc").digest


def in_loopback_namespace(scenario, archive, tmp_path):
    """Ray is tried where it can reach nothing but loopback, whatever it does."""
    command = ["unshare", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]
    if not shutil.which("ip") or not shutil.which("unshare") or subprocess.run([*command, "true"]).returncode:
        pytest.skip("needs the right to make a network namespace")
    script = ["sh", "-c", 'ip link set lo up && "$@"', "-", sys.executable, "-m", "tests.clusters"]
    root = Path(__file__).parents[1]
    subprocess.run(
        [*command, *script, scenario, archive, tmp_path, *QUICK_OPTIONS], cwd=root, check=True, timeout=400
    )
    assert vpc.load(tmp_path / "m.vpc").digest == vpc.load(archive / "m.vpc").digest
    assert (tmp_path / "out/scores.csv").read_bytes() == (archive / "out/scores.csv").read_bytes()


def test_a_local_ray_stays_on_loopback(archive, tmp_path):
    in_loopback_namespace("local", archive, tmp_path)


def test_two_ray_nodes_agree_with_one_process_when_a_worker_is_killed(archive, tmp_path):
    in_loopback_namespace("two_nodes", archive, tmp_path)


DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not device.torch_device(), reason="needs a GPU"))]


@pytest.mark.parametrize("name", DEVICES)
def test_pytorch_search_and_coreset_agree_with_numpy(name):
    rows, queries = np.random.default_rng(0).normal(size=(2, 3000, 16)).astype(np.float32)
    assert device_coreset(rows, 200, name).tolist() == greedy_coreset(rows, 200).tolist()
    winner, distance = DeviceRows(rows, name).farthest(queries, np.arange(3000) < 1000)
    assert (winner, distance) == pytest.approx(farthest(queries, rows[1000:], squared_norms(rows[1000:])), abs=1e-4)


@pytest.mark.parametrize("name", DEVICES)
def test_the_pytorch_path_scores_as_the_onnx_path_does(archive, van, name, monkeypatch):
    scores = []
    for chosen in (None, name):
        monkeypatch.setattr(device, "torch_device", lambda chosen=chosen: chosen)
        for module in ("bank", "builder"):
            monkeypatch.setattr(f"videopatchcore.memory.{module}.WORTH_A_GPU", 50_000)
        model = vpc.fit(archive / "videos/0.mp4", **QUICK, precision="float32")
        scores.append(model.score(van).scores[0].score)
    np.testing.assert_allclose(*scores, atol=0.1 if name == "cuda" else 0.02)
