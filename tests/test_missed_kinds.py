"""The wrong way, things that stay, movement that is missing, and too few frames."""

import functools
import itertools
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import videopatchcore as vpc
from videopatchcore.demo import belt, scene
from videopatchcore.memory.bank import Bank
from videopatchcore.signals.direction import Direction
from videopatchcore.signals.stillness import StillnessWatcher

from .conftest import BACKEND, QUICK, decode, encode, events_in, run
from .staging import FPS, runner, staged

slow = pytest.mark.slow


@pytest.fixture
def hall(demo):
    return vpc.load(demo / "belt/demo.vpc")


def test_the_demo_shows_each_new_cause_with_its_box(demo):
    wrong_way, fallen, stopped, frozen = events = events_in(demo / "belt")
    assert [event["cause"] for event in events] == ["direction", "lingering", "stoppage", "frozen"]
    times = belt.BACKWARDS_S, belt.FALLEN_S, belt.STOPPED_S, belt.FROZEN_S
    for event, (start_s, end_s) in zip(events, times, strict=True):
        assert start_s - 0.5 < event["start_s"] < start_s + 9 and event["end_s"] == pytest.approx(end_s, abs=1.5)
    for x1, y1, x2, y2 in (wrong_way["box"], stopped["box"]):
        assert y1 > belt.TOP - 25 and y2 < belt.BOTTOM + 25 and x2 - x1 > 100
    x1, y1, x2, y2 = fallen["box"]
    assert x1 < 318 < x2 < x1 + 100 and y1 < 215 < y2 < y1 + 100
    assert frozen["box"] == [0, 0, *belt.SIZE]


def test_the_nearest_normal_shows_the_difference(demo):
    page = (demo / "belt/report.html").read_text()
    assert "off the nearest normal way" in page and "The longest normal pause is 2 s" in page
    fallen = events_in(demo / "belt")[1]
    x1, y1, x2, y2 = np.multiply(fallen["nearest"]["box"], belt.SIZE * 2)
    assert x1 < 336 and x2 > 300 and y1 < 230 and y2 > 200


@slow
def test_a_belt_that_pauses_as_usual_is_no_event(hall):
    assert hall.score(belt.render(32, seed=7), fps=belt.FPS).events == []


@slow
def test_a_longer_usual_pause_is_learned_and_a_stop_is_still_found(monkeypatch):
    monkeypatch.setattr(belt, "PAUSE_S", 5)
    monkeypatch.setattr(belt, "PAUSE_EVERY_S", 16)
    model = vpc.fit(belt.render(64, seed=1), fps=belt.FPS, **QUICK)
    assert model.score(belt.render(34, seed=7), fps=belt.FPS).events == []
    monkeypatch.setattr(belt, "PAUSE_S", 25)
    monkeypatch.setattr(belt, "PAUSE_EVERY_S", 30)
    assert [event.cause for event in model.score(belt.render(30, seed=7), fps=belt.FPS).events] == ["stoppage"]


@slow
def test_a_stop_settles(hall, monkeypatch):
    monkeypatch.setattr("videopatchcore.signals.pauses.LONGEST_S", 16)
    monkeypatch.setattr("videopatchcore.engine.recent.SETTLE_S", 8)
    monkeypatch.setattr(belt, "PAUSE_S", 30)
    monkeypatch.setattr(belt, "PAUSE_EVERY_S", 33)
    last = hall.score(belt.render(28, seed=7), fps=belt.FPS).events[-1]
    assert (last.cause, last.settled, last.end_s) == ("stoppage", True, pytest.approx(19.5, abs=1.5))


@slow
def test_a_square_that_empties_is_no_stop_and_not_frozen(model):
    leaving = [runner(0, y, x, speed) for y, x, speed in ((170, 200, -44), (190, 300, 44), (210, 120, -40))]

    def picture_at(time_s):
        return functools.reduce(lambda picture, draw: draw(picture, time_s), leaving, scene._background())

    assert model.state.basis.arrays["busy"].any()
    assert model.score((picture_at(number / FPS) for number in range(32 * FPS)), fps=FPS).events == []


@slow
def test_a_frozen_picture_is_a_fault_that_no_lesson_teaches(model, tmp_path):
    pictures = list(staged(4))
    video = encode(tmp_path / "frozen.mp4", [*pictures, *pictures[-1:] * 100], fps=FPS)
    messages = [m for m in model.watch(video, sensitivity=0.1) if "id" in m]
    assert [(m["type"], m["cause"]) for m in messages] == [
        (kind, "frozen") for kind in ("event_start", "camera_change", "event_end")
    ]
    (event,) = model.score(video).events
    with pytest.raises(vpc.UsageError, match="frozen"):
        model.learn_event(event)
    model.learn(video)
    assert [event.cause for event in model.score(video).events] == ["frozen"]


def with_parcel(picture):
    belt._draw_parcel(picture, 300, 200, 36)
    return picture


@slow
def test_a_recording_can_begin_with_the_thing_in_place_and_it_can_be_taught(hall, tmp_path):
    def events(model):
        return model.score(map(with_parcel, belt.render(6, seed=7)), fps=belt.FPS).events

    (event,) = events(hall)
    assert event.cause == "lingering" and event.start_s < 1.5
    hall.learn_event(event)
    assert events(hall) == []
    hall.save(tmp_path / "m.vpc")
    assert events(vpc.fit(belt.render(20, seed=3), fps=belt.FPS, output=tmp_path / "m.vpc")) == []


@slow
def test_a_passer_by_does_not_split_the_event_of_what_lies_there(hall):
    passing = runner(6, y=232, x=380, speed=-60)
    pictures = (passing(with_parcel(p), n / belt.FPS) for n, p in enumerate(belt.render(14, seed=7)))
    events = hall.score(pictures, fps=belt.FPS).events
    assert [event.end_s for event in events if event.cause == "lingering"] == [pytest.approx(14, abs=0.5)]


@slow
def test_the_wrong_way_can_be_taught(hall):
    pictures = list(belt.render(5, seed=7))[::-1]
    (event,) = hall.score(pictures, fps=belt.FPS).events
    assert event.cause == "direction" and event.contrast.arrows[0] @ event.contrast.arrows[1] < -0.9
    hall.learn_event(event)
    assert hall.score(pictures, fps=belt.FPS).events == []


def headings(angles, columns):
    rows = [(np.cos(a), np.sin(a), 0, Direction().place * c) for a, c in itertools.product(angles, columns)]
    return np.array(rows, np.float32)


def levels_against(seen, asked, seconds_apart=3):
    """Each of the `seen` angles was taken on another occasion, in a place of three cells."""
    rows = [Bank.of(headings([a], [0, 1, 2]), np.zeros((3, 4)), 1, n * seconds_apart) for n, a in enumerate(seen)]
    return Direction().index(Bank.join(rows), None, BACKEND).distances(asked)


@given(st.floats(0, 2 * np.pi))
def test_direction_speaks_only_where_one_way_was_seen_often(angle):
    against = headings([angle + np.pi], [0, 1])
    assert levels_against([angle] * 6, against).min() > 2.5
    assert levels_against([angle] * 6, headings([angle + 0.4], [0, 1])).max() == 0
    assert levels_against([angle] * 6, against, seconds_apart=0.1).max() < 0.1
    assert levels_against(np.arange(8) * np.pi / 4, against).max() == 0
    assert levels_against([angle] * 6, headings([angle + np.pi], [7, 8])).max() == 0
    assert levels_against([angle] * 6, against[:1]).max() == 0


def frozen_s(pictures):
    """Each picture is its own blocks, and they come four a second."""
    watcher = StillnessWatcher(pictures[0], 0)
    return [watcher.add(picture, picture, number / 4).frozen_s for number, picture in enumerate(pictures)][-1]


def test_a_picture_is_frozen_only_if_it_was_busy_and_has_lost_its_noise():
    def crowd(step, people):
        picture = np.full((48, 64), 100, np.uint8)
        picture[8 : 8 + 4 * people, 4 * step : 4 * step + 4] = 200
        return picture

    busy, slowing = [crowd(step, 8) for step in range(8)], [crowd(step, 8 - step) for step in range(8)]
    assert frozen_s(busy + busy[-1:] * 20) == 5
    leaving = [crowd(step, 8) for step in range(9, 17)]
    assert frozen_s(leaving + leaving[-1:] * 20) == 0
    assert frozen_s(slowing + slowing[-1:] * 20) == 0
    assert frozen_s(busy[-1:] * 20) == 0
    assert frozen_s(busy + [busy[-1] + number % 2 for number in range(20)]) == 0


@slow
def test_speed_is_judged_at_low_frame_rates_or_else_the_results_say_so(demo, model, incidents, tmp_path):
    slow_runner = model.score(list(staged(8, runner(2, speed=-85)))[::4], fps=2.5)
    assert [event.cause for event in slow_runner.events] == ["motion"] and slow_runner.speed_not_judged == {}

    video = encode(tmp_path / "lapse.mp4", decode(incidents)[::25], fps=1)
    assert model.score(video).speed_not_judged == {str(video): pytest.approx(26)}
    assert "not judged" in run("score", demo / "demo.vpc", video, "-o", tmp_path / "out").stderr
    listed = json.loads((tmp_path / "out/events.json").read_text())["speed_not_judged"]
    assert listed == [{"video": str(video), "seconds": 26}]
    assert "not judged" in (tmp_path / "out/report.html").read_text()
    assert [m["type"] for m in model.watch(video)].count("speed_not_judged") == 1
