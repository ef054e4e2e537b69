"""One camera's consecutive files are scored as one."""

import json
import shutil
import subprocess
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import videopatchcore as vpc
from videopatchcore.demo import scene
from videopatchcore.engine import scan
from videopatchcore.video import timeline
from videopatchcore.video.writing import video_writer

from .conftest import QUICK, decode, encode, events_in, need, run

START = datetime(2027, 1, 2, 1, 37)
FPS = 10
LOSSLESS = {"qp": "0", "preset": "ultrafast", "g": "10"}


def recorder(folder, pictures, cuts, clock_errors=(), name="gate_{:%Y%m%d_%H%M%S}.mp4", skip=()):
    """Files named by their starts in whole seconds. They decode to the same frames however they are cut."""
    folder.mkdir(exist_ok=True, parents=True)
    files = []
    for number, (first, stop) in enumerate(pairwise([0, *cuts, len(pictures)])):
        start = START + timedelta(seconds=first // FPS + dict(enumerate(clock_errors)).get(number, 0))
        if number not in skip:
            files.append(encode(folder / name.format(start, number), pictures[first:stop], FPS, options=LOSSLESS))
    return files


@pytest.fixture(scope="module")
def pictures():
    """The van from 5 s to 11 s, and the runner from 19 s to 21 s."""
    return list(scene.render(scene.INCIDENTS_S, seed=2, incidents=True, fps=FPS))


@pytest.fixture(scope="module")
def small(quick):
    return vpc.load(quick / "m.vpc")


@pytest.fixture(scope="module")
def whole(small, pictures, tmp_path_factory):
    results = small.score(recorder(tmp_path_factory.mktemp("whole"), pictures, []), timezone="UTC")
    assert len(results.events) == 2
    return results


def outline(results):
    """The events, with frames counted through all the videos."""
    firsts = dict(zip((s.video for s in results.scores), np.cumsum([0, *(len(s.frame) for s in results.scores)])))  # noqa: B905
    return [
        (
            firsts[event.video] + event.first_frame,
            firsts[event.peak_video or event.video] + event.peak_frame,
            firsts[event.end_video or event.video] + event.last_frame,
            event.cause,
            event.box,
        )
        for event in results.events
    ]


def all_scores(results):
    return np.concatenate([scores.score for scores in results.scores])


@settings(max_examples=8)
@given(st.sets(st.integers(1, 259), min_size=1, max_size=6), st.booleans())
def test_a_video_that_is_cut_anywhere_gives_the_events_of_the_whole(
    small, pictures, whole, tmp_path_factory, cuts, named
):
    folder, cuts = tmp_path_factory.mktemp("cut"), sorted(cuts)
    if named:
        # Names have whole seconds, so no two files may start in the same one.
        cuts = [cut for before, cut in pairwise([0, *cuts]) if cut - before >= 20]
        recorder(folder, pictures, cuts)
    else:
        recorder(folder, pictures, cuts, name="part{1}.mp4")
    results = small.score(folder, join=not named)
    assert (outline(results), results.unseen, len(results.scores)) == (outline(whole), [], len(cuts) + 1)
    np.testing.assert_allclose(all_scores(results), all_scores(whole), atol=1e-6)


def test_an_incident_across_files_is_one_event_everywhere(quick, pictures, whole, tmp_path):
    files = [str(file) for file in recorder(tmp_path / "in", pictures, [60, 90, 150], clock_errors=[0, 1, -1, 0])]
    model = shutil.copy(quick / "m.vpc", tmp_path)
    done = run("score", model, tmp_path / "in", "-o", tmp_path / "out", "--timezone", "UTC", "--annotate")
    van, runner = events_in(tmp_path / "out")
    assert (van["video"], van["end_video"], runner["video"], runner["end_video"]) == (
        files[0],
        files[2],
        files[3],
        None,
    )
    # The third file's clock is too far off for a seamless join, so the scores after it differ a little.
    assert van["start"] == whole.events[0].start and 11 < 9 + van["end_s"] < 14
    assert van["end"].startswith("2027-01-02T01:37:1") and "2027-01-02 01:37:0" in done.stdout
    red = [
        (picture[..., 0] > 230) & (picture[..., 1] < 100)
        for picture in decode(next(tmp_path.glob("out/annotated/2-*")))
    ]
    assert sum(mask.sum() > 500 for mask in red) > 20
    assert max(len(decode(clip)) for clip in tmp_path.glob("out/report-media/*.mp4")) > 7 * FPS

    messages = [m for m in vpc.load(model).watch(tmp_path / "in", timezone="UTC") if m["type"] == "event_end"]
    fields = ("id", "video", "end_video", "start", "end")
    assert [[m[name] for name in fields] for m in messages] == [[e[name] for name in fields] for e in (van, runner)]

    page = (tmp_path / "out/report.html").read_text()
    data = json.loads(page.partition('type="application/json">')[2].partition("</script>")[0])
    subprocess.run(f"{data['learn']} {van['id']}", shell=True, check=True)
    assert [event.id for event in vpc.load(model).score(tmp_path / "in").events] == [runner["id"]]


def test_footage_without_a_clock_is_given_no_times(small, van):
    (event,) = small.score(van).events
    assert (event.start, event.end) == (None, None)
    assert [(m["id"], m["start"]) for m in small.watch(van) if "id" in m] == [(event.id, None)] * 2


def test_a_hole_is_listed_and_is_no_event(small, pictures, tmp_path):
    files = recorder(tmp_path, pictures[:180], [40, 130], skip=[1])
    results = small.score(tmp_path, timezone="UTC")
    (gap,) = results.unseen
    assert (gap.video, gap.start_s, gap.end_s, gap.reason) == (str(files[0]), 4, 13, "not recorded")
    assert (gap.start, gap.end) == ("2027-01-02T01:37:04.000+00:00", "2027-01-02T01:37:13.000+00:00")
    assert results.events == []


def test_an_event_never_ends_before_it_starts(small, pictures, tmp_path):
    recorder(tmp_path, pictures[:140], [100], clock_errors=[0, -7])
    (event,) = small.score(tmp_path).events
    assert event.end_video and event.start < event.end


def test_since_keeps_the_frame_numbers_and_ids_of_a_file_with_a_pause(small, pictures, tmp_path):
    with video_writer(path := tmp_path / "20270102_013700.mp4", scene.SIZE, FPS) as write:
        for number, picture in enumerate(pictures[:140]):
            write(picture, number / FPS + 28 * (number >= 10))
    # Both encode the whole picture at 32 s, just before the event.
    expected, results = small.score(path), small.score(path, since="2027-01-02 01:37:30")
    (event,), (same,) = expected.events, results.events
    assert (same.id, same.first_frame, same.last_frame) == (event.id, event.first_frame, event.last_frame)
    assert results.scores[0].frame.tolist() == list(range(20, 140))


def test_a_broken_file_fails_alone(small, pictures, whole, tmp_path):
    files = recorder(tmp_path, pictures, [130, 170])
    files[1].write_bytes(b"broken")
    results = small.score(tmp_path)
    assert [failure.video for failure in results.failed] == [str(files[1])]
    assert [(gap.start_s, gap.end_s) for gap in results.unseen] == [(13, 17)]
    assert [event.cause for event in results.events] == [event.cause for event in whole.events]
    watch = small.watch(tmp_path)
    assert [message["type"] for message in watch].count("event_end") == 2 and watch.failed


def test_since_and_until(small, pictures, van, tmp_path, monkeypatch):
    files = recorder(tmp_path, pictures, [40, 80, 120, 160, 230])
    everything = small.score(tmp_path, timezone="UTC")
    read, frames = [], timeline._read
    monkeypatch.setattr(
        timeline, "_read", lambda entry, *rest: read.append(entry.video.path) or frames(entry, *rest)
    )
    results = small.score(
        [tmp_path, van], since="2027-01-02 01:37:14", until="2027-01-02T02:37:22.5+01:00", timezone="UTC"
    )
    assert read == files[3:5]
    assert [(s.frame[0], s.frame[-1]) for s in results.scores] == [(20, 39), (0, 64)]
    assert [(event.id, event.start) for event in results.events] == [(e.id, e.start) for e in everything.events[1:]]
    assert ["van.mp4 has no clock" in failure.reason for failure in results.failed] == [True]
    with pytest.raises(vpc.InputError, match="None of the footage lies between"):
        small.score(tmp_path, since="2028-01-01")


@pytest.fixture(scope="module")
def long(pictures, tmp_path_factory):
    """78 s in nine files, with events across some boundaries and a hole."""
    folder = tmp_path_factory.mktemp("long")
    recorder(folder, pictures * 3, [70, 90, 160, 200, 300, 340, 420, 500, 660], skip=[7])
    return folder


def assert_same(results, expected):
    assert (results.events, results.unseen, results.failed) == (expected.events, expected.unseen, [])
    assert [scores.video for scores in results.scores] == [scores.video for scores in expected.scores]
    np.testing.assert_allclose(all_scores(results), all_scores(expected), atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("batch_s", [1, 15])
def test_batches_that_are_scored_apart_give_an_unbroken_run(small, long, batch_s, monkeypatch):
    expected, run_all = small.score(long), scan.run_all
    assert any(event.end_video for event in expected.events)
    monkeypatch.setattr(timeline, "BATCH_S", batch_s)
    monkeypatch.setattr("videopatchcore.api.model.check_cluster", lambda address: None)
    monkeypatch.setattr(
        scan, "run_all", lambda task, items, address, *rest, gpu: run_all(task, items, None, *rest, gpu=gpu)
    )
    assert_same(small.score(long, ray="batches"), expected)


@pytest.mark.slow
def test_an_interrupted_timeline_goes_on_from_its_last_calm_boundary(small, long, monkeypatch):
    for module in ("dense", "pauses"):
        monkeypatch.setattr(f"videopatchcore.signals.{module}.LONGEST_S", 2)
    for module in ("dense", "glances"):
        monkeypatch.setattr(f"videopatchcore.signals.{module}.REFRESH_S", 4)
    small = vpc.Model(small.state)
    expected, files = small.score(long), sorted(long.iterdir())
    read, frames, interrupt = [], timeline._read, [files[-1]]

    def watched(entry, stretches, report):
        if entry.video.path in interrupt:
            interrupt.clear()
            raise KeyboardInterrupt
        read.append(entry.video.path)
        return frames(entry, stretches, report)

    monkeypatch.setattr(timeline, "_read", watched)
    with pytest.raises(KeyboardInterrupt):
        small.score(long)
    read.clear()
    assert_same(small.score(long), expected)
    assert read == files[-len(read) :] and len(read) <= 6 < len(files)


@pytest.mark.slow
def test_a_fit_on_consecutive_files_is_the_fit_on_the_whole(tmp_path):
    normal = list(scene.render(30, seed=1, fps=FPS))
    recorder(tmp_path / "whole", normal, [])
    recorder(tmp_path / "cut", normal, range(25, 300, 25))
    whole, cut = (vpc.fit(tmp_path / name, precision="float32", **QUICK).state for name in ("whole", "cut"))
    assert [source.frames for source in cut.sources] == [25] * 12
    for name, scale in whole.calibration.scales.items():
        ours = cut.calibration.scales[name]
        assert (ours.usual, ours.gain) == pytest.approx((scale.usual, scale.gain), rel=0.1), name


@pytest.mark.slow
def test_the_published_method_follows_an_event_across_files(paper, tmp_path):
    model, frames = vpc.load(paper / "paper.vpc"), decode(paper / "van.mp4")
    for folder, cuts in (("whole", []), ("cut", [21, 38])):
        for file in recorder(tmp_path / folder, frames, cuts, name="{1}.mp4"):
            shutil.copy(paper / "van.txt", file.with_suffix(".txt"))
    whole = model.score(tmp_path / "whole", boxes=tmp_path / "whole")
    cut = model.score(tmp_path / "cut", boxes=tmp_path / "cut", save_boxes=tmp_path / "saved", join=True)
    assert outline(cut) == outline(whole) and cut.events[0].end_video
    again = model.score(tmp_path / "cut", boxes=tmp_path / "saved", join=True)
    np.testing.assert_array_equal(all_scores(again), all_scores(cut))


@pytest.mark.slow
def test_eval_counts_an_event_in_each_file_that_it_covers(quick, pictures, tmp_path):
    need("eval")
    shutil.copytree(quick, tmp_path / "train")
    first, second = (Path(file).name for file in recorder(tmp_path / "test", pictures[:160], [80]))
    (tmp_path / "labels.csv").write_text(f"video,start_s,end_s\n{first},5,8\n{second},0,3\n")
    metrics = vpc.evaluate(tmp_path, **QUICK).metrics
    assert (metrics["events"], metrics["ranges_found"], metrics["false_alarms"]) == (1, 2, 0)
