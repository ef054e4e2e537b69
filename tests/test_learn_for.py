"""Learning a camera while it is watched."""

import json
import shutil
import signal
from contextlib import closing

import cv2
import numpy as np
import pytest

import videopatchcore as vpc
from videopatchcore.live.learning import course
from videopatchcore.live.learning.course import Course
from videopatchcore.video.source import Arrays

from .conftest import encode, need, run
from .peers import Watching, ask, eventually, fetch, receiver
from .staging import FPS, during, staged, through_blinds
from .staging import van as driving

slow = pytest.mark.slow


def found(model, video):
    return [(event.cause, round(event.start_s), round(event.end_s)) for event in model.score(video).events]


def test_a_long_course_keeps_a_bounded_sample_with_the_oddest_and_some_of_every_part(tmp_path, monkeypatch):
    for name, value in {"PIECE_S": 1, "SAMPLE_S": 24, "PARTS": 4, "EVEN": 2}.items():
        monkeypatch.setattr(course, name, value)
    learning = Course.begun(tmp_path / "gate.vpc", None, "gate", 120, None)
    for frame in Arrays(np.zeros((240, 16, 16, 3), np.uint8), 2).frames():
        learning.pieces.add(frame, 120)
        learning.pieces.note(frame.at_s + 0.1, float(int(frame.at_s) % 10 == 7))
        learning.thin()
        assert len(list(learning.folder.glob("*.mp4"))) <= 24
    again = Course.resumed(learning.folder)
    assert not again.wants_footage
    assert {piece.number for piece in again.pieces.kept} >= {*range(7, 120, 10), *range(0, 120, 15)}


@slow
def test_one_command_learns_through_failures_and_then_sends_a_picture(server, demo, incidents, tmp_path):
    need("notify")
    path, normal = tmp_path / "gate.vpc", demo / "demo-normal.mp4"
    with receiver() as (host, requests):
        arguments = path, server.url(), "--learn-for", "0:45", "--web", 0, "--status", 1
        arguments += "--notify", f"ntfy://me:s3cret@{host}/gate?mode=private"

        def seen_s(watch):
            return next(iter(watch.expect("status")["cameras"].values())).get("learning", {}).get("seen_s", 0)

        server.publish(normal)
        with Watching(*arguments) as watch:
            eventually(lambda: seen_s(watch) > 3)
            server.kill()
            watch.expect("offline")
            server.start()
            server.publish(normal)
            eventually(lambda: seen_s(watch) > 21)
            watch.stop(signal.SIGKILL)
        with Watching(*arguments) as watch:
            url = watch.expect("page")["url"]
            assert seen_s(watch) > 17
            assert eventually(lambda: watch.messages("learned"), 180)[0]["seen_s"] == pytest.approx(45, abs=0.2)
            server.kill()
            server.start()
            server.publish(encode(tmp_path / "van.mp4", staged(12, driving((4, 120), (12, 120))), fps=FPS))
            alert = eventually(lambda: next((r for r in requests if r.body[:2] == b"\xff\xd8"), None))
            assert cv2.imdecode(np.frombuffer(alert.body, np.uint8), cv2.IMREAD_COLOR).shape == (270, 480, 3)
            assert f"{url}#event-" in alert.text
            assert watch.stop() == 0
    ours, theirs = (found(vpc.load(each), incidents) for each in (path, demo / "demo.vpc"))
    assert [cause for cause, *_ in ours] == [cause for cause, *_ in theirs]
    np.testing.assert_allclose([times for _, *times in ours], [times for _, *times in theirs], atol=1)
    assert not any(b"s3cret" in file.read_bytes() for file in tmp_path.glob("gate*/**/*") if file.is_file())

    digest = vpc.load(path).digest
    assert (
        "learning" not in run("watch", path, incidents, "--learn-for", 45).stdout
        and vpc.load(path).digest == digest
    )


@slow
def test_provisional_events_are_held_back_and_an_incident_that_slipped_in_is_struck_out(server, tmp_path):
    encode(tmp_path / "day.mp4", staged(90, driving((77, -60), (83, 260)), seed=1), fps=FPS)
    path, incident = (
        tmp_path / "gate.vpc",
        encode(tmp_path / "van.mp4", staged(8, driving((1, -60), (7, 260))), fps=FPS),
    )
    (tmp_path / "c.toml").write_text("[cameras.gate]\nmodel = 'gate.vpc'\nsource = 'day.mp4'\nlearn_for = 90\n")
    messages = [json.loads(line) for line in run("watch", tmp_path / "c.toml").stdout.splitlines()]
    assert [(m["type"], m["seen_s"]) for m in messages if "seen_s" in m] == [("learning", 60), ("learned", 90)]
    assert [(m["held_back"], round(m["start_s"])) for m in messages if m["type"] == "event_end"] == [
        ("learning", 78)
    ]
    assert found(vpc.load(path), incident) == []

    (tmp_path / "c.toml").write_text(f"web = 0\n[cameras.gate]\nmodel = 'gate.vpc'\nsource = '{server.url()}'\n")
    with Watching(tmp_path / "c.toml") as watch:
        url = watch.expect("page")["url"] + "api/cameras"
        oddest = ask(url)[0]["learning"]["moments"][0]
        assert oddest["piece"] == 5 and fetch(f"{url}/0/pieces/5")[1][4:8] == b"ftyp"
        ask(f"{url}/0/strike", {"piece": 5})
        eventually(lambda: watch.messages("learned"), 180)
        assert fetch(f"{url}/0/pieces/5")[0] == 404
    assert [cause for cause, *_ in found(vpc.load(path), incident)] == ["appearance"]


@slow
def test_more_time_is_added_to_a_fitted_model_which_keeps_its_lessons_and_its_alerts(demo, van, results, tmp_path):
    model = vpc.load(path := shutil.copy(demo / "demo.vpc", tmp_path))
    model.learn_event(results.events[1])
    model.save(path)

    def night(seconds, seed):
        return encode(tmp_path / f"{seed}.mp4", staged(seconds, during(0, 99, through_blinds), seed=seed), fps=FPS)

    before = model.score(other := night(5, 9)).scores[0].score.max()
    messages = list(model.watch(night(30, 8), learn_for=70))
    assert [m["seen_s"] for m in messages if m["type"] == "learned"] == [30]
    assert [m.get("held_back") for m in messages if m["type"] == "event_start"][:1] == [None]
    longer = vpc.load(path)
    assert longer.state.lessons == model.state.lessons and longer.info()["held_out_s"] == pytest.approx(70, abs=0.5)
    assert longer.score(other).scores[0].score.max() < 1 < before and len(longer.score(van).events) == 1


def test_a_model_is_learned_by_one_camera_of_one_watch(demo, van, calm, tmp_path):
    model = vpc.load(shutil.copy(demo / "demo.vpc", tmp_path))
    with pytest.raises(vpc.UsageError, match="needs a model file of its own"):
        model.watch([van, calm], learn_for=3600)
    with closing(iter(model.watch(calm, learn_for=3600))) as first:
        next(first)
        with pytest.raises(vpc.UsageError, match="Another watch is learning"):
            model.watch(van, learn_for=3600)
    # Trying the model on other footage teaches it nothing.
    seen_s = Course.resumed(tmp_path / "demo-learning").pieces.seen_s
    list(model.watch(van))
    assert Course.resumed(tmp_path / "demo-learning").pieces.seen_s == seen_s
