import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import Mock

import pytest

import videopatchcore as vpc
from videopatchcore.demo import scene
from videopatchcore.fitting import holdout, parts, trial
from videopatchcore.video import timeline

from .conftest import QUICK, QUICK_OPTIONS, encode, need, run

pytestmark = pytest.mark.slow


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


def watch_reading(monkeypatch, interrupt_at):
    """The names of the videos that are read to their end. Reading one of `interrupt_at` is interrupted, once."""
    names, read = [], timeline._read

    def watched(entry, stretches, report):
        if report is not timeline.overlook and stretches and stretches[0][0] == 0:
            if (name := Path(entry.video.name).stem) in interrupt_at:
                interrupt_at.remove(name)
                raise KeyboardInterrupt
            names.append(name)
        return read(entry, stretches, report)

    monkeypatch.setattr(timeline, "_read", watched)
    return names


def test_a_fit_resumes_without_repeating_videos(archive, monkeypatch):
    monkeypatch.setattr(parts, "CHECKPOINT_EVERY", 3)
    read = watch_reading(monkeypatch, {"2", "5"})
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            vpc.fit(archive / "videos", **QUICK)
    assert vpc.fit(archive / "videos", **QUICK).digest == vpc.load(archive / "m.vpc").digest
    assert read == list("01234567")


def test_scoring_resumes_but_not_with_a_changed_file_or_model(archive, tmp_path, monkeypatch):
    videos, model = shutil.copytree(archive / "videos", tmp_path / "videos"), vpc.load(archive / "m.vpc")
    interruptions = {"3"}
    read = watch_reading(monkeypatch, interruptions)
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
    assert read == ["0"]
    model.learn(videos / "1.mp4")
    read.clear()
    model.score(videos)
    assert read == list("01234567")


@pytest.mark.parametrize("command", ["fit", "score"])
def test_work_goes_on_after_kill_9(archive, tmp_path, command, monkeypatch):
    if command == "fit":
        arguments, finished = ["fit", archive / "videos", "-o", tmp_path / "m.vpc", *QUICK_OPTIONS], "part-*"
    else:
        arguments = ["score", archive / "m.vpc", archive / "videos", "-o", tmp_path / "out", "--no-report"]
        finished = "[0-9a-f]*-1-*"
    runs, moments, kept = Path(os.environ["VPC_CACHE"], "runs"), random.Random(0), {}
    shutil.rmtree(runs)
    for count in (1, 3):
        process = subprocess.Popen([sys.executable, "-m", "videopatchcore", *arguments], stderr=subprocess.DEVNULL)
        while len(list(runs.glob(f"*/{finished}"))) < count and process.poll() is None:
            time.sleep(0.01)
        time.sleep(moments.uniform(0, 0.2))
        process.kill()
        assert process.wait() == -signal.SIGKILL
        files = {file: file.stat().st_mtime_ns for file in runs.glob(f"*/{finished}")}
        assert kept.items() <= files.items() and count <= len(files) < 8
        kept = files

    read = watch_reading(monkeypatch, set())
    if command == "fit":
        assert vpc.fit(archive / "videos", **QUICK).digest == vpc.load(archive / "m.vpc").digest
    else:
        scores = vpc.load(archive / "m.vpc").score(archive / "videos").scores
        unbroken = [line.split(",")[3] for line in (archive / "out/scores.csv").read_text().splitlines()[1:]]
        assert [f"{score:.6f}" for video in scores for score in video.score] == unbroken
    assert read == list("01234567")[len(kept) :]


def test_a_bad_file_does_not_stop_a_fit(archive, tmp_path):
    (tmp_path / "bad.mp4").write_text("not a video")
    done = run("fit", tmp_path / "bad.mp4", archive / "videos", "-o", tmp_path / "m.vpc", *QUICK_OPTIONS, status=1)
    assert "bad.mp4 is not a readable video" in done.stderr
    assert vpc.load(tmp_path / "m.vpc").digest == vpc.load(archive / "m.vpc").digest


def test_a_long_fit_sets_its_threshold_on_all_its_footage_and_can_be_resumed(archive, monkeypatch):
    monkeypatch.setattr(holdout, "BUDGET_S", 50)
    model = vpc.fit(archive / "videos", **QUICK)
    assert model.info()["held_out_s"] == pytest.approx(160)
    assert model.score(scene.render(20, seed=20, fps=5), fps=5).events == []
    assert model.score(scene.render(14, seed=2, incidents=True, fps=5), fps=5).events

    tried, peaks_of = [], trial.Trial._peaks_of

    def interrupted_once(self, batch, advance):
        tried.append(batch.first_id)
        if tried == [1, 2, 3]:
            raise KeyboardInterrupt
        return peaks_of(self, batch, advance)

    monkeypatch.setattr(trial.Trial, "_peaks_of", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        vpc.fit(archive / "videos", **QUICK)
    assert vpc.fit(archive / "videos", **QUICK).digest == model.digest
    assert tried == [1, 2, 3, 3, 4, 5, 6, 7, 8]


def sample_only_the_first(videos, monkeypatch):
    add = holdout.Holdout.add
    monkeypatch.setattr(holdout.Holdout, "add", lambda self, run: run.first_id <= videos and add(self, run))


def test_an_incident_outside_the_sample_still_heads_the_list(archive, tmp_path, monkeypatch):
    sample_only_the_first(8, monkeypatch)
    odd = encode(tmp_path / "odd.mp4", scene.render(14, seed=9, incidents=True, fps=5), fps=5)
    worst = vpc.fit([archive / "videos", odd], **QUICK).info()["least_normal"][0]
    assert worst["video"] == str(odd) and scene.VAN_S[0] < worst["time_s"] < scene.VAN_S[1] and worst["score"] > 1


def test_a_rare_activity_in_the_normal_footage_raises_no_event(tmp_path):
    videos = [
        encode(tmp_path / f"{seed}.mp4", scene.render(24, seed=seed, incidents=seed > 1, fps=10), fps=10)
        for seed in range(4)
    ]
    without, wider = vpc.fit(videos[:2]), vpc.fit(videos[:3], memory_rows=1000)
    flagged, known = without.score(videos[3]), wider.score(videos[3])
    assert [event.cause for event in flagged.events] == ["appearance", "motion"] and known.events == []
    # The memories know it, and it is not just a higher threshold that lets it pass.
    for name in ("appearance", "motion"):
        assert known.scores[0].distances[name].max() < 0.85 * flagged.scores[0].distances[name].max()


def test_a_fit_that_cannot_be_saved_is_not_repeated(archive, tmp_path, monkeypatch):
    read = watch_reading(monkeypatch, set())
    with monkeypatch.context() as broken, pytest.raises(vpc.VpcError, match="Cannot write"):
        broken.setattr("videopatchcore.model.file.save_file", Mock(side_effect=OSError(28, "No space left")))
        vpc.fit(archive / "videos", output=tmp_path / "m.vpc", **QUICK)
    vpc.fit(archive / "videos", output=tmp_path / "m.vpc", **QUICK)
    assert read == list("01234567")
    assert vpc.load(tmp_path / "m.vpc").digest == vpc.load(archive / "m.vpc").digest


def in_loopback_namespace(scenario, archive, tmp_path):
    """Ray is tried where it can reach nothing but loopback, whatever it does."""
    need("ray")
    command = ["unshare", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]
    if not shutil.which("ip") or not shutil.which("unshare") or subprocess.run([*command, "true"]).returncode:
        pytest.skip("needs the right to make a network namespace")
    script = ["sh", "-c", 'ip link set lo up && "$@"', "-", sys.executable, "-m", "tests.clusters"]
    root = Path(__file__).parents[1]
    subprocess.run(
        [*command, *script, scenario, archive, tmp_path, *QUICK_OPTIONS], cwd=root, check=True, timeout=280
    )
    assert vpc.load(tmp_path / "m.vpc").digest == vpc.load(archive / "m.vpc").digest
    assert (tmp_path / "out/scores.csv").read_bytes() == (archive / "out/scores.csv").read_bytes()


def test_a_local_ray_stays_on_loopback(archive, tmp_path):
    in_loopback_namespace("local", archive, tmp_path)


def test_two_ray_nodes_agree_with_one_process_when_a_worker_is_killed(archive, tmp_path):
    in_loopback_namespace("two_nodes", archive, tmp_path)
