"""Models that release 0.2.0 fits and teaches, and the examples in its manual. It needs the repository's history."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import videopatchcore as vpc

from .conftest import QUICK_OPTIONS, SMALL_ENCODER, events_in, need, run
from .releases import RELEASE, unpack_release
from .staging import FPS, runner, staged, van

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    need("paper", "eval")
    try:
        return unpack_release(tmp_path_factory.mktemp("release"))
    except subprocess.CalledProcessError:
        pytest.skip(f"needs the commit {RELEASE}")


@pytest.mark.parametrize("preset", ["realtime", "paper"])
def test_its_models_open_whole_and_find_the_same(release, paper, incidents, preset, tmp_path):
    def old(*arguments):
        return run(*arguments, env=os.environ | {"PYTHONPATH": str(release / "src")}).stdout

    path, video, boxes, settings = tmp_path / "m.vpc", incidents, [], QUICK_OPTIONS
    if preset == "paper":
        video, boxes = paper / "van.mp4", ["--boxes", paper]
        settings = ["--preset", "paper", "--encoder", SMALL_ENCODER, "--set", "sigma_frames=2"]
    old("fit", paper / "normal.mp4", "-o", path, *settings, *boxes)
    old("learn", path, video, "--from", 4, "--to", 5 if preset == "paper" else 6, *boxes)
    old("score", path, video, "-o", tmp_path / "out", *boxes)
    about, events = json.loads(old("info", path, "--json")), events_in(tmp_path / "out")
    scores = np.loadtxt(tmp_path / "out/scores.csv", delimiter=",", skiprows=1, usecols=range(1, 8))
    assert b'"format\\": 1' in path.read_bytes()[:200] and events

    vpc.load(path).save(tmp_path / "rewritten.vpc")
    for model in (path, tmp_path / "rewritten.vpc"):
        ours = json.loads(run("info", model, "--json").stdout)
        assert [source.pop("event") for source in ours["sources"]] == [None, None]
        assert ours["settings"].pop("glance_s", 0) == 0
        ours["settings"] = {name: ours["settings"][name] for name in about["settings"]}
        assert {name: ours[name] for name in about if name != "digest"} == {
            n: v for n, v in about.items() if n != "digest"
        }
        run("score", model, video, "-o", tmp_path / "out", *boxes)
        # An event can now outlast a lull, and hold two of the release's.
        assert events_in(tmp_path / "out")[0]["first_frame"] == events[0]["first_frame"]
        for event in events:
            assert any(e["start_s"] <= event["peak_s"] <= e["end_s"] for e in events_in(tmp_path / "out"))
        table = np.loadtxt(tmp_path / "out/scores.csv", delimiter=",", skiprows=1, usecols=range(1, 8))
        # From 10 s on, the recent memory can excuse what stands still.
        early = scores[:, 1] < 8
        np.testing.assert_allclose(table[early], scores[early], atol=2e-3)
        assert (table <= scores + 2e-3).all()

    run("forget", path, 2)
    run("score", path, video, "-o", tmp_path / "out", *boxes)
    assert (
        np.loadtxt(tmp_path / "out/scores.csv", delimiter=",", skiprows=1, usecols=3).sum() > scores[:, 2].sum() + 1
    )


def test_its_models_gain_events_by_place_and_settling(release, demo, quickly, tmp_path):
    run(
        "fit",
        demo / "demo-normal.mp4",
        "-o",
        tmp_path / "m.vpc",
        env=os.environ | {"PYTHONPATH": str(release / "src")},
    )
    events = vpc.load(tmp_path / "m.vpc").score(staged(18, van((1, 120), (18, 120)), runner(4)), fps=FPS).events
    assert [(event.cause, event.settled) for event in events] == [("appearance", True), ("motion", False)]


def test_its_examples_still_run(release, demo, incidents, tmp_path, monkeypatch):
    text = "".join(page.read_text() for page in [release / "README.md", *sorted((release / "docs").glob("*.md"))])
    sh, python, (labels, *_) = (
        re.findall(rf"```{kind}\n(.*?)```", text, re.DOTALL) for kind in ("sh", "python", "csv")
    )
    monkeypatch.chdir(tmp_path)
    for folder in ("normal", "dataset/train", "dataset/test"):
        Path(folder).mkdir(parents=True)
        shutil.copy(incidents if "test" in folder else demo / "demo-normal.mp4", Path(folder, "night.mp4"))
    shutil.copy(incidents, "night.mp4")
    Path("dataset/labels.csv").write_text(labels)
    for command in dict.fromkeys(line for code in sh for line in code.splitlines() if line.startswith("vpc ")):
        assert run(*shlex.split(command, comments=True)[1:]).stdout
    for code in python:
        assert (
            "motion"
            in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
        )
