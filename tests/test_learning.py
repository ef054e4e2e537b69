import shutil
import subprocess
import sys

import numpy as np
import pytest

import videopatchcore as vpc

from .conftest import run


@pytest.mark.slow
def test_a_learned_stretch_is_quiet_and_the_rest_is_not(model, results, incidents):
    van = results.events[0]
    calibration = model.state.calibration
    (source,) = model.learn(incidents, start_s=van.start_s, end_s=van.end_s)
    assert [event.cause for event in model.score(incidents).events] == ["motion"]
    assert model.state.calibration == calibration

    model.forget(source.id)
    np.testing.assert_array_equal(model.score(incidents).scores[0].score, results.scores[0].score)


@pytest.mark.slow
def test_learning_works_under_mismatched_pooling(paper):
    model = vpc.load(paper / "paper.vpc")
    before = model.digest
    (event,) = model.score(paper / "van.mp4", boxes=paper).events
    (source,) = model.learn(paper / "van.mp4", start_s=event.start_s, end_s=event.end_s, boxes=paper)
    assert model.score(paper / "van.mp4", boxes=paper).events == []
    model.forget(source.id)
    assert model.digest == before


def test_forgetting_one_lesson_keeps_another_of_the_same_thing(model, van):
    first, second = model.learn(van)[0], model.learn(van)[0]
    model.forget(first.id)
    assert model.state.sources[-1] == second
    assert model.score(van).events == []


@pytest.mark.slow
def test_two_updates_at_once_lose_nothing(demo, incidents, tmp_path):
    path = shutil.copy(demo / "demo.vpc", tmp_path)
    command = [sys.executable, "-m", "videopatchcore", "learn", path, incidents]
    runs = [subprocess.Popen([*command, "--from", a, "--to", b]) for a, b in (("4", "0:12.5"), ("17.5", "22"))]
    assert [process.wait() for process in runs] == [0, 0]
    assert vpc.load(path).score(incidents).events == []
    assert run("info", path).stdout.count("learned") == 2

    run("forget", path, 2, 3)
    assert vpc.load(path).digest == vpc.load(demo / "demo.vpc").digest


def test_saving_keeps_what_another_process_learned_meanwhile(demo, van, tmp_path):
    path = shutil.copy(demo / "demo.vpc", tmp_path)
    first, second = vpc.load(path), vpc.load(path)
    first.learn(van, end_s=3)
    second.learn(van, start_s=3)
    first.save(path)
    second.save(path)
    first.save(path)
    assert [(source.id, source.start_s) for source in vpc.load(path).state.sources] == [(1, 0), (2, 0), (3, 3)]


def test_wrong_calls_change_nothing(model, van):
    before = model.digest
    with pytest.raises(vpc.UsageError, match="end after it starts"):
        model.learn(van, start_s=3, end_s=2)
    with pytest.raises(vpc.VpcError, match=r"van\.mp4"):
        model.learn(van, start_s=60)
    with pytest.raises(vpc.InputError, match=r"missing\.mp4"):
        model.learn([van, "missing.mp4"])
    with pytest.raises(vpc.UsageError, match="1 is not a learned source"):
        model.forget(1)
    assert model.digest == before
