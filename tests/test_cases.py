"""Real footage that release 0.2.0 got wrong. The other tests cover each kind with drawn footage."""

import csv
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest

import videopatchcore as vpc

from .conftest import decode
from .staging import is_same

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def ped2(shared):
    return vpc.fit(shared / "footage/ped2/train")


def test_ped2(ped2, shared):
    with (shared / "footage/ped2/labels.csv").open() as file:
        ranges = {row["video"]: (int(row["first_frame"]), int(row["last_frame"])) for row in csv.DictReader(file)}
    results = ped2.score(shared / "footage/ped2/test")
    normal, anomalous = [], []
    for scores in results.scores:
        first, last = ranges[Path(scores.video).name]
        normal += [*scores.score[:first], *scores.score[last + 1 :]]
        anomalous += list(scores.score[first : last + 1])
        assert any(
            e.video == scores.video and e.first_frame <= last and first <= e.last_frame for e in results.events
        )
    assert np.greater.outer(anomalous, normal).mean() >= 0.99


def test_a_recorders_files(ped2, shared):
    event, cyclist = ped2.score(shared / "cases/recorder", timezone="UTC").events
    assert cyclist.start.startswith("2027-01-02T01:37:08")  # he follows the cart
    for time, expected in ((event.start, "2027-01-02T01:37:05Z"), (event.end, "2027-01-02T01:37:10Z")):
        assert abs(datetime.fromisoformat(time) - datetime.fromisoformat(expected)).total_seconds() < 0.7


@pytest.mark.parametrize("suffix", ["mp4", "ts", "mkv"])
def test_a_start_between_key_frames(ped2, shared, suffix):
    results = ped2.score(shared / f"cases/midgop.{suffix}")
    assert [(gap.start_s, gap.end_s) for gap in results.unseen] == [(0, pytest.approx(5.4, abs=0.01))]
    assert (results.scores[0].frame[0], results.scores[0].frame[-1]) == (162, 341)


def test_a_raw_stream(ped2, shared):
    assert ped2.score(shared / "cases/raw15.h264").events == []


@pytest.mark.parametrize("name", ["substream", "mirrored"])
def test_the_cyclist(ped2, shared, name):
    (expected,) = ped2.score(shared / "footage/ped2/test/Test002.mp4").events
    (event,) = ped2.score(shared / f"cases/{name}.mp4").events
    assert (event.cause, event.start_s) == (expected.cause, pytest.approx(expected.start_s, abs=0.3))


def test_a_parked_cart(ped2, shared):
    cart, *cyclists = ped2.score(shared / "cases/parked.mp4").events
    assert (cart.start_s, cart.end_s, cart.settled) == (pytest.approx(5, abs=0.5), pytest.approx(67, abs=5), True)
    assert cart.box[2] < 100 and cart.box[1] > 160
    assert [(e.start_s, e.settled) for e in cyclists] == [(pytest.approx(s, abs=0.5), False) for s in (20.1, 147.1)]


def test_dusk(ped2, shared):
    (cyclist,) = ped2.score(shared / "cases/dusk.mp4").events
    assert (cyclist.start_s, cyclist.end_s) == pytest.approx((123.1, 126), abs=0.7)


def test_a_frozen_picture(ped2, shared):
    (event,) = ped2.score(shared / "cases/frozen.mp4").events
    assert (event.cause, event.end_s, event.settled) == ("frozen", pytest.approx(61, abs=0.5), False)


def test_running_at_one_frame_a_second(ped2, shared):
    fast, lapse = (ped2.score(shared / f"cases/running-{fps}fps.mp4") for fps in (30, 1))
    assert {event.cause for event in fast.events} == {"motion"} and not fast.speed_not_judged
    assert ped2.score(decode(shared / "cases/running-30fps.mp4")[::15], fps=2).events
    assert sum(lapse.speed_not_judged.values()) == len(lapse.scores[0].frame)


def test_the_wrong_way(shared):
    events = vpc.fit(shared / "footage/highway/train").score(shared / "footage/highway/test").events
    assert {(Path(event.video).name, event.cause) for event in events} == {("wrong-way.mp4", "direction")}


def test_a_rucksack(shared):
    (event,) = vpc.fit(shared / "footage/station-bag/train").score(shared / "footage/station-bag/test").events
    x1, y1, x2, y2 = event.box
    assert event.cause == "lingering" and x1 < 330 < x2 < x1 + 100 and y1 < 215 < y2 < y1 + 100


def test_teaching_the_cart_or_a_cyclist_removes_no_other_kind(ped2, shared):
    videos = [shared / f"footage/ped2/test/Test{number:03}.mp4" for number in (1, 4, 8, 12)]
    results = ped2.score(videos)
    for taught in results.events[:2]:
        source, named = ped2.learn_event(taught, results)
        left = ped2.score(videos).events
        ped2.forget(source.id)
        assert [e for e in results.events if not any(is_same(e, other) for other in left)] == [taught]
        assert named == []
