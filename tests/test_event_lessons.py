"""Teaching one event from its evidence."""

import shutil

import pytest

import videopatchcore as vpc
from videopatchcore.model import lessons

from .conftest import QUICK, encode, events_in, run
from .staging import FPS, black, during, runner, staged, through_blinds, van

slow = pytest.mark.slow


@pytest.fixture(scope="module")
def busy(demo, tmp_path_factory):
    """A van with a runner behind it, the same van again, and a blackout; and the folder of their results."""
    folder = tmp_path_factory.mktemp("busy")
    vans = [van((start, 60), (start + 4, 220)) for start in (1, 9)]
    video = encode(folder / "busy.mp4", staged(22, runner(2), *vans, during(17, 20, black)), fps=FPS)
    run("score", demo / "demo.vpc", video, "-o", folder / "out", "--annotate")
    assert [event["cause"] for event in events_in(folder / "out")] == [
        "appearance",
        "motion",
        "appearance",
        "camera",
    ]
    return video, folder / "out"


def causes(path, video):
    return [event.cause for event in vpc.load(path).score(video).events]


@slow
def test_it_teaches_the_thing_and_says_what_else_goes(demo, busy, tmp_path):
    (video, results), path = busy, shutil.copy(demo / "demo.vpc", tmp_path)
    first, passing, second, _ = (event["id"] for event in events_in(results))
    said = run("learn", path, "--event", first.upper(), "--results", results).stdout
    assert second in said and passing not in said
    assert causes(path, video) == ["motion", "camera"]
    assert f"(event {first})" in run("info", path).stdout
    assert "already, as lesson 2" in run("learn", path, "--event", first, "--results", results, status=2).stderr
    run("forget", path, 2)
    assert vpc.load(path).digest == vpc.load(demo / "demo.vpc").digest


@slow
def test_a_taught_speed_holds_only_for_what_looks_the_same(model):
    def events(*changes):
        return model.score(staged(5, *changes), fps=FPS).events

    def boxed(picture, time_s):
        x = round(504 - 170 * (time_s - 1))
        if 10 < x < 470:
            picture[135:170, x - 8 : x + 8] = picture[40:75, 10:26]
        return picture

    (event,) = events(runner(1))
    model.learn_event(event)
    assert events(runner(1)) == []
    (other,) = events(boxed)
    assert other.heat["motion"].levels.max() > 1


@slow
def test_an_event_under_hard_shadows_is_not_taken_for_another_camera(model):
    results = model.score(staged(3, during(0, 3, through_blinds)), fps=FPS)
    limit = model.state.calibration.scales["camera"]
    assert limit.gain * (results.scores[0].distances["camera"].min() - limit.centre) > 1
    assert model.learn_event(results.events[0]).source.event == results.events[0].id


@slow
def test_it_survives_a_new_fit_without_footage_or_results(demo, busy, tmp_path):
    video, path = busy[0], shutil.copy(demo / "demo.vpc", tmp_path)
    results = shutil.copytree(busy[1], tmp_path / "out")
    run("learn", path, "--event", events_in(results)[0]["id"], "--results", results)
    shutil.rmtree(results)
    normal = encode(tmp_path / "normal.mp4", staged(30, seed=7), fps=FPS)
    with pytest.raises(vpc.VpcError, match="its evidence is for another cells"):
        vpc.fit(normal, output=path, **QUICK)
    vpc.fit(normal, output=path)
    assert causes(path, video) == ["motion", "camera"]


@slow
def test_watch_keeps_evidence_and_its_marked_clips_are_refused(model, busy, tmp_path):
    video, results = busy
    ends = [m for m in model.watch(video, recordings=tmp_path / "kept") if m["type"] == "event_end"]
    passing = next(m for m in ends if m["cause"] == "motion")
    assert model.learn_event(passing["id"], tmp_path / "kept").also_removes == []
    assert [event.cause for event in model.score(video).events] == ["appearance", "appearance", "camera"]

    renamed = shutil.copy(passing["clip"], tmp_path / "harmless.mp4")
    of_release = shutil.copy(video, tmp_path / "20260101T010203.456Z-gate.mp4")
    for marked in (renamed, of_release, results / "annotated", next(results.glob("report-media/*.mp4"))):
        for use in (model.learn, vpc.fit):
            with pytest.raises(vpc.InputError, match="videopatchcore's marks"):
                use(marked)


@slow
def test_no_lesson_makes_a_blank_picture_normal(model, busy):
    video, results = busy
    with pytest.raises(vpc.UsageError, match="no lesson makes that normal"):
        model.learn_event(events_in(results)[3]["id"], results)
    with pytest.raises(vpc.InputError, match="no lesson makes a blank picture normal"):
        model.learn(video, start_s=18, end_s=19)
    model.learn(video)
    assert [event.cause for event in model.score(video).events] == ["camera"]


@slow
def test_wrong_calls_say_why_and_change_nothing(demo, model, busy, tmp_path, monkeypatch):
    (video, results), before = busy, model.digest
    id = events_in(results)[0]["id"]
    damaged = shutil.copytree(results, tmp_path / "damaged")
    (file,) = damaged.glob(f"evidence/{id}.*")
    file.write_bytes(file.read_bytes()[:-3] + b"abc")
    for event, folder, message in [
        ("../*", results, "no event's id"),
        ("0" * 12, results, "has no event 0+"),
        (id, tmp_path, "holds no events"),
        (id, None, "give the folder"),
        (id, damaged, "is damaged"),
    ]:
        with pytest.raises(vpc.VpcError, match=message):
            model.learn_event(event, folder)
    monkeypatch.setattr(lessons, "MOST_TAUGHT_ROWS", 5)
    with pytest.raises(vpc.UsageError, match="more than 5 patches of appearance"):
        model.learn_event(id, results)
    assert model.digest == before

    another = vpc.fit((picture[::-1] for picture in staged(11)), fps=FPS)
    with pytest.raises(vpc.UsageError, match="from another camera"):
        another.learn_event(id, results)
    for arguments in ([], ["--event", id], [video, "--event", id, "--results", results]):
        assert "Give either" in run("learn", demo / "demo.vpc", *arguments, status=2).stderr
