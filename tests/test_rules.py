"""Zones, ignored regions, schedules and the least duration."""

from contextlib import closing
from datetime import datetime

import pytest

import videopatchcore as vpc
from videopatchcore.live.config import read_config
from videopatchcore.live.schedule import Period
from videopatchcore.results.store import EventStore

from .conftest import encode, run
from .staging import FPS, black, during, runner, staged
from .staging import van as driving

LEFT, RIGHT, TOP = "0,100,120,170", "360,100,120,170", "0,0,480,30"


def told(model, changes, seconds=6, **options):
    """Each message of an event: its type, its zones, and why it is held back."""
    messages = model.watch(staged(seconds, *changes), fps=FPS, **options)
    return [(m["type"], m["zones"], m.get("held_back")) for m in messages if "id" in m]


def test_an_event_lists_its_zones_and_is_an_alert_once_it_reaches_an_alert_zone(model):
    zones = {"east": RIGHT, "sky": TOP, "west": [[0, 100], [120, 100], [120, 270], [0, 270]]}
    messages = told(model, [runner(1)], zones=zones, alert_zones=["west"])
    assert (messages[0][0], messages[0][2]) == ("event_start", "zone")
    assert messages[-2:] == [(kind, ["east", "west"], None) for kind in ("event_update", "event_end")]


def test_a_zone_counts_wherever_the_thing_touches_it(model):
    zones = {"wheels": "0,240,480,30", "roof": "0,170,480,20", "sky": TOP}
    assert sorted(told(model, [driving((1, 60), (6, 260))], zones=zones)[-1][1]) == ["roof", "wheels"]


def test_an_alerts_box_is_on_the_thing_that_has_just_come(model):
    start = next(m for m in model.watch(staged(4, runner(1)), fps=FPS) if m["type"] == "event_start")
    assert start["box"][0] > 360 and 120 < start["box"][1] < 180


def test_what_is_held_back_is_stored_and_what_leaves_an_ignored_region_is_an_alert(model, tmp_path):
    parked = driving((1, 60), (6, 60))
    assert {held for *_, held in told(model, [parked], ignore=[LEFT], recordings=tmp_path)} == {"ignored"}
    with closing(EventStore(tmp_path)) as store:
        assert [(event.summary["held_back"], "clip" in event.files) for event in store.all()] == [("ignored", True)]
    assert told(model, [driving((1, 60), (3, 60), (6, 260))], ignore=[LEFT])[-1] == ("event_end", [], None)


def test_the_least_duration(model):
    assert [held for *_, held in told(model, [driving((1, 60), (6, 60))], least_duration_s=3)] == [
        "brief",
        None,
        None,
    ]
    assert [held for *_, held in told(model, [runner(1)], least_duration_s=5)] == ["brief", "brief"]


def test_a_camera_fault_is_never_held_back(model):
    rules = {"ignore": ["0,0,480,270"], "least_duration_s": 60, "zones": {"sky": TOP}, "alert_zones": "sky"}
    messages = told(model, [during(1, 12, black)], 12, **rules)
    assert [(kind, held) for kind, _, held in messages[-3:]] == [
        ("event_update", None),
        ("camera_change", None),
        ("event_end", None),
    ]


def test_a_schedule_goes_by_the_footages_clock(model, tmp_path):
    video = encode(tmp_path / "gate_20270104_175957.mp4", staged(6, driving((1, 60), (6, 60))), fps=FPS)
    for schedule, expected in (("Mon 18:00-07:00", ["schedule", None, None]), ("Sat,Sun", ["schedule"] * 2)):
        assert [m.get("held_back") for m in model.watch(video, schedule=schedule) if "id" in m] == expected


@pytest.mark.parametrize(
    "text",
    [
        "Mon-Fri 18:00-07:00",
        "mon - fri 18-7",
        "Monday to Friday, 18.00 \N{EN DASH} 7.00",
        " MO,TU, we thu fri 18:00-07:00",
    ],
)
def test_a_schedule_as_people_type_it(text):
    period = Period.of(text)
    hours = [
        (day, hour) for day in range(4, 11) for hour in (6, 7, 17, 18) if period.holds(datetime(2027, 1, day, hour))
    ]
    assert hours == sorted([(day, 18) for day in range(4, 9)] + [(day, 6) for day in range(5, 10)])


@pytest.mark.parametrize(
    ("setting", "reason"),
    [
        ({"schedule": "weekdays"}, "'weekdays' is no day of the week"),
        ({"schedule": "6pm-7am"}, "is not like 'Mon-Fri"),
        ({"schedule": "25:00-03:00"}, "a time that no day has"),
        ({"ignore": "1,2,3"}, "a region is 'X,Y,W,H'"),
        ({"alert_zones": ["door"]}, "'door' is not among the camera's zones"),
        ({"learn_for": "a day"}, "is not a time"),
    ],
)
def test_wrong_rules_say_why(model, van, setting, reason):
    with pytest.raises(vpc.UsageError, match=reason):
        model.watch(van, **setting)


def test_a_zone_outside_the_picture_is_reported_and_holds_nothing_back(model, van):
    messages = list(model.watch(van, zones={"door": "900,0,50,50"}, alert_zones="door"))
    assert "'door' lies outside the picture of 480 x 270" in messages[1]["reason"]
    assert messages[2]["type"] == "event_start" and "held_back" not in messages[2]


def test_cameras_take_what_they_do_not_set_from_the_top_of_the_file(tmp_path):
    cameras = "[cameras.a]\nsource = 'x'\nmodel = 'a'\n[cameras.b]\nsource = 'x'\nmodel = 'b'\nlearn_for = '90'\n"
    (tmp_path / "c.toml").write_text("learn_for = 12:00:00\n" + cameras)
    config = read_config(tmp_path / "c.toml", {"sensitivity": 2})
    assert [(camera.learn_for, camera.sensitivity) for camera in config.cameras.values()] == [(43_200, 2), (90, 2)]


def test_score_ignores_a_region_without_a_new_fit(demo, tmp_path):
    video = encode(tmp_path / "a.mp4", staged(8, driving((1, 60), (8, 60)), runner(4)), fps=FPS)
    assert "2 events" in run("score", demo / "demo.vpc", video, "-o", tmp_path, "--no-report").stdout
    output = run("score", demo / "demo.vpc", video, "-o", tmp_path, "--no-report", "--ignore", LEFT).stdout
    assert "1 event " in output and "Unusual speed" in output
