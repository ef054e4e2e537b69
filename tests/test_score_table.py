"""`eval --scores`."""

import json

import numpy as np
import pytest

import videopatchcore as vpc

from .conftest import encode, run

# The anomalous frames are 2 and 3 of a. They outscore 6 and 4 of the six normal ones.
ROWS = [
    ("a", 0, 0.1),
    ("a", 1, -0.2),
    ("a", 2, 0.9),
    ("a", 3, 0.45),
    *(("b", n, s) for n, s in enumerate([0.5, 0.6, 0, 0])),
]


@pytest.fixture
def dataset(tmp_path):
    (tmp_path / "test").mkdir()
    for name in "ab":
        encode(tmp_path / f"test/{name}.mp4", np.zeros((4, 32, 32, 3), np.uint8), fps=2)
    (tmp_path / "labels.csv").write_text("video,start_s,end_s\na,1,2\n")
    return tmp_path


def write(path, rows, header="video,frame,score", line="{},{},{}"):
    path.write_text("\n".join([header, *(line.format(*row) for row in rows)]))
    return path


def test_a_table_is_measured_without_training_videos_and_is_left_alone(dataset):
    table = write(dataset / "scores.csv", ROWS[1:])
    before = table.read_text()
    metrics = json.loads(run("eval", dataset, "--scores", table, "--json", "-o", dataset).stdout)
    assert (metrics["auroc"], metrics["unscored_frames"], metrics["rbdc"]) == (pytest.approx(8 / 10), 1, None)
    assert table.read_text() == before and (dataset / "roc.png").exists()
    assert "leave out" in run("eval", dataset, "--scores", table, "--preset", "paper", status=2).stderr


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("My method\n\nVideo;Frame;Anomaly Score", "{}.MP4;{};{}"),
        ("score\tframe_id\tclip", "{2:e}\t{1}.0\t/elsewhere/test/{0}.mp4"),
    ],
)
def test_a_table_as_others_write_it(dataset, header, line):
    rows = [(name, frame, str(score).replace(".", ",") if ";" in line else score) for name, frame, score in ROWS]
    table = write(dataset / "theirs.csv", rows[::-1], header, line)
    assert vpc.evaluate(dataset, scores=table).metrics["auroc"] == pytest.approx(10 / 12)


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        (ROWS[:4], "has no scores for .*b.mp4"),
        ([(name, frame + 1, score) for name, frame, score in ROWS], "4 frames, counted from 0"),
        ([*ROWS, ("a", 1, 0.3)], "a second, different score on line 10"),
        ([("a", 0, "nan"), *ROWS[1:]], "'nan' on line 2 .* is not a score"),
        ([*ROWS, ("c", 0, 1)], "no such test video"),
    ],
)
def test_a_table_that_does_not_fit_says_why(dataset, rows, reason):
    with pytest.raises(vpc.InputError, match=reason):
        vpc.evaluate(dataset, scores=write(dataset / "theirs.csv", rows))
