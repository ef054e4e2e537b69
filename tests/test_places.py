"""Several events at once, things that stay, and changes of light."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

import videopatchcore as vpc
from videopatchcore.engine import recent
from videopatchcore.engine.light import Condition, LightWatcher
from videopatchcore.live.delivery.cooldown import CoolDown
from videopatchcore.video.mask import Mask

from .conftest import decode, encode, events_in, run
from .staging import FPS, black, during, noisy, runner, staged, through_blinds, toned, van, white, without
from .test_scoring import spans

slow = pytest.mark.slow


def events_of(model, seconds, *changes):
    return model.score(staged(seconds, *changes), fps=FPS).events


def told(events):
    return [(event.cause, event.settled) for event in events]


@slow
def test_a_parked_van_settles_after_a_minute_and_hides_nothing(demo, tmp_path):
    pictures = staged(95, van((2, -50), (6, 120), (95, 120)), runner(15), runner(85))
    video = encode(tmp_path / "parked.mp4", pictures, fps=FPS)
    assert "and still there" in run("score", demo / "demo.vpc", video, "-o", tmp_path / "out").stdout
    parked, first, second = events = events_in(tmp_path / "out")
    assert [(e["cause"], e["settled"]) for e in events] == [("lingering", True), *[("motion", False)] * 2]
    assert parked["end_s"] == pytest.approx(67, abs=4) and parked["box"][2] < 200
    assert (first["start_s"], second["start_s"]) == pytest.approx((15.5, 85.5), abs=1)
    assert len({event["id"] for event in events}) == 3
    assert (tmp_path / "out/events.csv").read_text().splitlines()[1].endswith(",true")

    messages = [m for m in vpc.load(demo / "demo.vpc").watch(video, recordings=tmp_path / "kept") if "id" in m]
    order = [parked, first, first, parked, second, second]
    assert [m["id"] for m in messages] == [event["id"] for event in order]
    assert [m["settled"] for m in messages if m["type"] == "event_end"] == [False, True, False]
    assert all(len(decode(m["clip"])) > 40 for m in messages if m["type"] == "event_end")


@slow
@pytest.mark.parametrize(
    "leaving",
    [[], [(32, -60)], [(29.5, 540)], [(26.5, 125), (29.5, 540)]],
    ids=["vanishes", "backs out", "speeds off", "creeps and speeds off"],
)
def test_its_leaving_is_no_event(model, quickly, leaving):
    digest = model.digest
    assert told(events_of(model, 36, van((1, 120), (26, 120), *leaving))) == [("lingering", True)]
    assert model.digest == digest


@slow
@pytest.mark.parametrize(
    ("change", "cause"), [(van((29, 330), (33, 330), y=170), "lingering"), (during(26.5, 28, white), "light")]
)
def test_a_leaving_hides_nothing_else(model, quickly, change, cause):
    events = events_of(model, 33, van((1, 120), (25, 120), (27, -60)), change)
    assert told(events) == [("lingering", True), (cause, False)]


@slow
def test_what_only_a_raised_sensitivity_finds_settles_too(model):
    def faint_van(picture, time_s):
        return cv2.addWeighted(van((1, 120), (24, 120))(picture.copy(), time_s), 0.6, picture, 0.4, 0)

    without(model, "lingering", "scene")
    scales = model.state.calibration.scales
    level = model.score(staged(4, faint_van), fps=FPS).scores[0].levels["appearance"].max()
    scales["appearance"] = replace(scales["appearance"], gain=scales["appearance"].gain * 0.45 / level)
    results = model.score(staged(24, faint_van), fps=FPS, sensitivity=3)
    assert results.scores[0].score.max() < 1 and any(event.settled for event in results.events)


@slow
def test_the_place_is_watched_again(model, quickly):
    def open_door(picture):
        picture[196:236, 84:124] = np.indices((40, 40)).sum(axis=0)[..., None] // 5 % 2 * 255
        return picture

    events = events_of(model, 30, van((1, 120), (30, 120)), during(24, 28, open_door))
    assert told(events) == [("lingering", True), ("appearance", False)]
    assert events[1].start_s == pytest.approx(24, abs=1)


@slow
def test_what_keeps_moving_is_one_event_and_never_settles(model, quickly):
    (event,) = events_of(model, 36, van((1, 60), (9, 400), (17, 60), (25, 400), (33, 60)))
    assert (event.end_s, event.settled) == (pytest.approx(33, abs=1), False)


@slow
def test_a_van_that_waits_and_drives_on_is_one_event(model):
    assert told(events_of(model, 20, van((1, -50), (5, 120), (11, 120), (18, 420)))) == [("lingering", False)]


def test_two_things_that_come_at_once_are_two_events(model):
    events = events_of(model, 5, van((1, 70), (5, 70)), van((1, 400), (5, 400), y=170))
    assert sorted(event.box[0] > 240 for event in events) == [False, True]
    assert events[0].id != events[1].id


@slow
def test_the_paper_preset_has_an_event_for_each_object(paper, quickly, tmp_path):
    pictures = list(staged(24, van((2, 80), (24, 80)), van((6, 380), (11, 380))))[::2]
    video = encode(tmp_path / "two.mp4", pictures, fps=5)
    rows = [f"{frame},-1,40,180,80,70,0.9\n" for frame in range(1, 121)]
    rows += [f"{frame},-1,340,180,80,70,0.9\n" for frame in range(31, 56)]
    (tmp_path / "two.txt").write_text("".join(rows))
    model = vpc.load(paper / "paper.vpc")
    parked, passing = model.score(video, boxes=tmp_path).events
    assert (parked.settled, parked.box[2] < 240, passing.settled, passing.box[0] > 240) == (True, True, False, True)
    model.learn_event(parked)
    assert all(event.box[0] > 240 for event in model.score(video, boxes=tmp_path).events)


def test_a_crowd_that_scatters_is_one_event(model):
    places = [(x, y) for x in (60, 170, 310, 420) for y in (160, 250)]
    crowd = [runner(2 + number / 10, y, x, 150 if y > 200 else -150) for number, (x, y) in enumerate(places)]
    (event,) = events_of(model, 7, *crowd)
    assert event.cause == "motion" and event.box[2] - event.box[0] > 200


@slow
def test_a_covered_camera_never_settles(model, quickly):
    (event,) = events_of(model, 40, during(2, 38, black))
    assert (event.cause, event.end_s, event.settled) == ("camera", pytest.approx(38, abs=1), False)


@slow
def test_dusk_is_no_event_and_hides_none(model):
    def dusk(picture, time_s):
        return toned(np.interp(time_s, [2, 22], [1, 0.2]))(picture)

    (event,) = events_of(model, 30, runner(25), dusk)
    assert (event.cause, event.start_s) == ("motion", pytest.approx(25.5, abs=1))


@slow
def test_a_shadow_that_creeps_in_is_no_event(model):
    def creeping(picture, time_s):
        share = time_s / 150
        return (share * through_blinds(picture) + (1 - share) * picture).astype(np.uint8)

    assert events_of(model, 3, lambda picture, time_s: creeping(picture, 110))
    assert events_of(model, 110, creeping) == []


LOOKS_THE_SAME = {
    "gain": toned(0.3),
    "gamma": toned(gamma=2),
    "noise": noisy(8),
    "noise in the dark": lambda picture: noisy(3)(toned(0.3)(picture)),
    "a nudge": lambda picture: np.pad(picture, ((3, 0), (5, 0), (0, 0)), "edge")[:-3, :-5],
}


@slow
@pytest.mark.parametrize("change", LOOKS_THE_SAME)
def test_what_a_camera_does_to_its_picture_is_no_object(model, change):
    (event,) = events_of(model, 11, runner(7), during(2, 11, LOOKS_THE_SAME[change]))
    assert (event.cause, event.start_s) == ("motion", pytest.approx(7.5, abs=1))


@slow
def test_an_unfamiliar_light_is_one_event_and_watching_goes_on(model):
    def floodlit(picture):
        return np.vstack([through_blinds(picture[:120]), picture[120:] // 2])

    events = events_of(model, 32, runner(27), during(2, 32, floodlit))
    assert told(events) == [("light", True), ("motion", False)]
    assert events[0].end_s < 20


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ([during(2, 3, white)], "light"),
        pytest.param([during(2, 6, black), during(6, 7, white), during(7, 12, toned(0.5))], "light", marks=slow),
        pytest.param([during(2, 6, black)], "camera", marks=slow),
    ],
    ids=["a flash", "switching to infrared", "a hand"],
)
def test_the_cause_is_the_camera_only_if_no_light_explains_it(model, changes, cause):
    messages = list(model.watch(staged(10, *changes), fps=FPS))
    assert [m["cause"] for m in messages if m["type"] == "event_end"] == [cause]
    assert ("camera_change" in json.dumps(messages)) == (cause == "camera")


@slow
def test_the_recent_memory_is_bounded_and_starts_empty(model, quickly, monkeypatch):
    monkeypatch.setattr(recent, "MOST_LOOKS", 50)
    memory = recent.RecentMemory()
    detector = vpc.Detector(model.scorer(), 1, recent=memory)
    for index, picture in enumerate(staged(10, during(0, 10, through_blinds))):
        detector.push(picture, index / FPS)
    assert max(len(looks.boxes) for looks in memory.looks.values()) == 50
    for _ in range(2):
        assert told(events_of(model, 18, van((0, 120), (18, 120)))) == [("lingering", True)]


@slow
def test_a_resumed_run_remembers_what_had_settled(model, quickly, tmp_path, monkeypatch):
    pictures = list(staged(60, van((1, 120), (52, 120), (55, 540))))
    for number in range(3):
        encode(tmp_path / f"20270102_0100{20 * number:02}.mp4", pictures[200 * number :][:200], fps=FPS)
    unbroken = model.score(tmp_path)
    assert told(unbroken.events) == [("lingering", True)]
    with pytest.raises(KeyboardInterrupt), model.scan(tmp_path) as updates:
        for update in updates:
            if isinstance(update, vpc.Scores) and update.video.endswith("20.mp4"):
                raise KeyboardInterrupt
    monkeypatch.setattr("videopatchcore.engine.legs.WARM_UP_S", 0)
    resumed = model.score(tmp_path)
    assert resumed.events == unbroken.events
    np.testing.assert_allclose(resumed.scores[2].score, unbroken.scores[2].score, atol=1e-6)


def test_an_event_beside_another_is_delivered_at_once_but_not_without_end():
    cooldown = CoolDown(30)
    assert [cooldown.begin("gate", "event", id, now) for now, id in enumerate("abcde")] == [0, 1, 2, 3, 30]
    assert [cooldown.end("gate", "event", id) for id in "eb"] == [30, 1]


def test_an_ignored_region_has_no_say_in_the_light():
    mask = Mask.of([(0, 0, 72, 64)], (96, 64))

    def condition_after(left, right):
        watcher, grey = LightWatcher(), np.full((64, 96), 100, np.uint8)
        lit = np.hstack([grey[:, :72] + left, grey[:, 72:] + right])
        clips = zip(spans(2, 1, 4), (grey, lit), strict=True)
        return [watcher.add(span, picture, mask, sees=True) for span, picture in clips][-1]

    assert (condition_after(80, 0), condition_after(0, 80)) == (Condition.CLEAR, Condition.NEW_LIGHT)
