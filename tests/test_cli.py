import csv
import json
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from .conftest import decode, events_in, run


def rows_in(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_files_follow_the_contract_and_agree_with_python(demo, results, incidents):
    rows = rows_in(demo / "scores.csv")
    assert list(rows[0]) == [
        "video",
        "frame",
        "time_s",
        "score",
        "appearance",
        "motion",
        "scene",
        "camera",
        "lingering",
        "direction",
        "stoppage",
        "frozen",
    ]
    assert [(row["video"], int(row["frame"])) for row in rows] == [(str(incidents), n) for n in range(650)]
    np.testing.assert_allclose([float(row["time_s"]) for row in rows], np.arange(650) / 25)
    np.testing.assert_allclose([float(row["score"]) for row in rows], results.scores[0].score, atol=1e-6)
    for stored, row, event in zip(events_in(demo), rows_in(demo / "events.csv"), results.events, strict=True):
        assert (stored["first_frame"], tuple(stored["box"]), stored["cause"]) == (
            event.first_frame,
            event.box,
            event.cause,
        )
        assert (int(row["last_frame"]), int(row["x2"])) == (event.last_frame, event.box[2])


def test_a_bad_input_fails_alone(demo, van, tmp_path):
    (tmp_path / "empty.mp4").touch()
    done = run(
        "score", demo / "demo.vpc", tmp_path / "empty.mp4", van, "gone.mp4", "-o", tmp_path / "out", status=1
    )
    assert "empty.mp4 is empty" in done.stderr
    document = json.loads((tmp_path / "out/events.json").read_text())
    assert {failure["video"] for failure in document["failed"]} == {str(tmp_path / "empty.mp4"), "gone.mp4"}
    assert len(document["events"]) == 1
    assert "empty.mp4 is empty" in (tmp_path / "out/report.html").read_text()


def test_a_stop_that_comes_during_a_finalizer_is_not_lost():
    script = """
import signal, time, videopatchcore.cli, videopatchcore.__main__ as entry
class Doomed:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)
videopatchcore.cli.run = lambda: (Doomed() and None, time.sleep(1), time.sleep(1))
entry.main()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (143, "")


def test_an_interrupted_run_leaves_earlier_results(demo, van, incidents, tmp_path):
    run("score", demo / "demo.vpc", van, "-o", tmp_path)
    before = contents(tmp_path)
    process = subprocess.Popen(
        [sys.executable, "-m", "videopatchcore", "score", demo / "demo.vpc", incidents, "-o", tmp_path]
    )
    while not list(tmp_path.glob(".vpc-*/*/scores.csv")):
        time.sleep(0.01)
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 143
    assert contents(tmp_path) == before


def test_no_report_leaves_no_stale_page_and_results_are_not_footage(demo, van, tmp_path):
    shutil.copy(van, tmp_path)
    run("score", demo / "demo.vpc", tmp_path, "-o", tmp_path, "--annotate")
    marked = decode(tmp_path / "annotated/1-van.mp4")
    assert len(marked) == 150
    red = [((p[..., 0] > 230) & (p[..., 1] < 100)).sum() for p in (marked[0], marked[120])]
    assert red[0] == 0 and red[1] > 500

    run("score", demo / "demo.vpc", tmp_path, "-o", tmp_path, "--no-report")
    assert len(rows_in(tmp_path / "scores.csv")) == 150
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "events.csv",
        "events.db",
        "events.json",
        "evidence",
        "scores.csv",
        "van.mp4",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit"], "Missing argument"),
        (["fit", "x.mp4", "-o", "m.vpc", "--set", "cells"], "NAME=VALUE"),
        (["fit", "x.mp4", "-o", "m.vpc", "--set", "progress=1"], "no setting 'progress'"),
        (["fit", "x.mp4", "-o", "y.mp4"], "a name for footage"),
        (["score", "m.vpc", "x.mp4", "-o", "out", "--sensitivity", "0"], "between 0.01 and 100"),
        (["learn", "m.vpc", "x.mp4", "--from", "soon"], "not a time"),
    ],
)
def test_wrong_calls_exit_with_2(arguments, message, tmp_path):
    assert message in run(*arguments, status=2, cwd=tmp_path).stderr


def test_info(demo):
    assert "40 s in 1 video, 1,000 frames" in run("info", demo / "demo.vpc").stdout
    about = json.loads(run("info", demo / "demo.vpc", "--json").stdout)
    assert (about["preset"], about["size"]) == ("realtime", [480, 270])


def imported_by(monkeypatch, *arguments):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    return {line.split("|")[-1].strip() for line in run(*arguments).stderr.splitlines()}


def test_help_imports_nothing_heavy(monkeypatch):
    modules = imported_by(monkeypatch, "--help")
    assert "typer" in modules and not modules & {"numpy", "av", "cv2", "onnxruntime", "torch", "pydantic"}


def test_scoring_imports_no_pytorch(demo, van, tmp_path, monkeypatch):
    modules = imported_by(monkeypatch, "score", demo / "demo.vpc", van, "-o", tmp_path)
    assert "onnxruntime" in modules and "torch" not in modules
