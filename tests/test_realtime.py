import cv2
import numpy as np
import pytest

import videopatchcore as vpc
from videopatchcore.backends.runtime import OnnxRuntime
from videopatchcore.demo import scene
from videopatchcore.signals.tracking import Tracker

from .conftest import QUICK, decode, encode, ffmpeg
from .staging import without


def test_the_demo_finds_the_van_and_the_runner(results):
    van, runner = results.events
    assert (van.cause, runner.cause) == ("appearance", "motion")
    for event, (start_s, end_s) in ((van, scene.VAN_S), (runner, scene.RUNNER_S)):
        assert event.start_s == pytest.approx(start_s + 1, abs=1.5)
        assert event.end_s == pytest.approx(end_s - 0.5, abs=1)
    x1, y1, x2, y2 = van.box
    centre = -50 + 44 * min(van.peak_s - scene.VAN_S[0], scene.VAN_S[1] - van.peak_s)
    assert centre - 90 < x1 < x2 < centre + 90 and y1 > 150 and y2 > 200
    assert van.nearest.video.endswith("demo-normal.mp4")


def test_unseen_normal_footage_raises_nothing(model):
    assert model.score(scene.render(15, seed=5), fps=25).events == []


@pytest.mark.parametrize(("fps", "scale"), [(12, 1), (25, 3)])
@pytest.mark.slow
def test_another_rate_or_size_gives_the_same_events(model, results, fps, scale):
    pictures = scene.render(scene.INCIDENTS_S, seed=2, incidents=True, fps=fps)
    events = model.score((cv2.resize(p, None, fx=scale, fy=scale) for p in pictures), fps=fps).events
    assert [event.cause for event in events] == [event.cause for event in results.events]
    for event, expected in zip(events, results.events, strict=True):
        assert (event.start_s, event.end_s) == pytest.approx((expected.start_s, expected.end_s), abs=0.5)
        assert event.box[3] / scale == pytest.approx(expected.box[3], abs=40)


@pytest.mark.slow
def test_a_score_depends_only_on_nearby_frames(model, results, incidents):
    start = model.score(decode(incidents)[:200], fps=25).scores[0].score
    whole = model.score(decode(incidents)[:400], fps=25).scores[0].score
    np.testing.assert_allclose(start[: 200 - 18], whole[: 200 - 18], atol=1e-9)


def test_a_squeezed_picture_is_the_same_view(model, van):
    squeezed = model.score((cv2.resize(picture, (352, 288)) for picture in decode(van)), fps=25)
    (event,), (expected,) = squeezed.events, model.score(van).events
    assert (event.cause, event.start_s) == (expected.cause, pytest.approx(expected.start_s, abs=0.3))


@pytest.mark.slow
def test_a_fit_tells_cameras_apart_by_their_views_and_not_by_their_shapes(quick, tmp_path):
    ffmpeg("-i", quick / "normal.mp4", "-vf", "hflip,vflip,scale=352:288,setsar=1", tmp_path / "other.mp4")
    ffmpeg("-i", quick / "normal.mp4", "-t", 3, "-vf", "setsar=2", tmp_path / "wrong-tag.mp4")
    model = vpc.fit([quick / "normal.mp4", tmp_path], **QUICK)
    assert [source.video for source in model.state.sources] == [
        str(quick / "normal.mp4"),
        f"{tmp_path}/wrong-tag.mp4",
    ]
    assert ["other.mp4 has another shape" in failure.reason for failure in model.failed] == [True]


def test_sensitivity_moves_the_events_and_not_the_scores(model, van):
    usual = model.score(van)
    dull = model.score(van, sensitivity=0.9 / usual.events[0].peak_score)
    assert dull.events == []
    np.testing.assert_array_equal(dull.scores[0].score, usual.scores[0].score)


def test_a_still_scene_is_hardly_encoded_and_what_stays_is_reported(model, monkeypatch):
    parked = list(scene.render(8, seed=2, incidents=True))[-1]
    pictures = [next(scene.render(1, seed=2))] * 100 + [parked] * 400
    encode_batch, calls = OnnxRuntime.__call__, []
    monkeypatch.setattr(OnnxRuntime, "__call__", lambda *call: calls.append(1) or encode_batch(*call))
    (event,) = without(model, "lingering", "stoppage").score(pictures, fps=25).events
    assert (event.start_s, event.last_frame) == (pytest.approx(4, abs=0.5), 499)
    assert len(calls) <= 10


@pytest.mark.parametrize("pixels_a_frame", [1, 3, 6])
def test_speed_is_measured_in_frame_sizes_a_second(pixels_a_frame):
    texture = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (40, 40), np.uint8), (0, 0), 1.2)
    pictures = np.full((5, 256, 256), 128, np.uint8)
    for step, picture in enumerate(pictures):
        picture[100:140, 50 + step * pixels_a_frame : 90 + step * pixels_a_frame] = texture
    field = np.hypot(*Tracker().field(list(pictures).__getitem__, np.arange(5) / 15))
    assert np.median(field[field > 0]) == pytest.approx(pixels_a_frame * 15 / 256, rel=0.05)
    assert not field[:20].any()


@pytest.mark.slow
def test_ignored_regions_raise_nothing_and_a_mask_equals_its_rectangle(demo, incidents, tmp_path):
    mask = np.zeros((540, 960), np.uint8)
    mask[360:, :400] = 255
    cv2.imwrite(tmp_path / "mask.png", mask)
    normal = encode(tmp_path / "normal.mp4", scene.render(20, seed=1))
    by_mask = vpc.fit(normal, ignore=[tmp_path / "mask.png"])
    by_mask.save(tmp_path / "m.vpc")
    assert [event.cause for event in vpc.load(tmp_path / "m.vpc").score(incidents).events] == ["motion"]
    assert vpc.fit(normal, ignore=[(0, 180, 200, 90)]).digest == by_mask.digest


@pytest.mark.parametrize(
    ("region", "message"),
    [("1,2,3", "neither X,Y,W,H nor"), ("500,0,9,9", "480 x 270 frame"), ("0,0,480,270", "whole picture")],
)
def test_bad_regions(incidents, region, message):
    with pytest.raises(vpc.UsageError, match=message):
        vpc.fit(incidents, ignore=[region])


def test_too_little_footage_is_refused(van):
    with pytest.raises(vpc.InputError, match=r"6.0 s of normal footage is too little.*at least 10 s"):
        vpc.fit([van, van])


@pytest.mark.slow
def test_an_incident_in_the_normal_footage_heads_the_list(demo, van):
    worst = vpc.fit([demo / "demo-normal.mp4", van]).info()["least_normal"][0]
    assert worst["video"] == str(van) and worst["time_s"] > 2.5


@pytest.mark.slow
def test_the_memories_stay_within_their_budget(demo):
    model = vpc.fit(demo / "demo-normal.mp4", memory_rows=100, cells=96, precision="float32")
    assert [rows for rows, _ in model.info()["memories"].values()][:2] == [100, 100]
    assert (
        max(rows for name, (rows, _) in model.info()["memories"].items() if name not in ("camera", "frozen")) == 100
    )


CHANGES = {
    "covered": lambda picture: np.random.default_rng(0).integers(8, 14, picture.shape, np.uint8),
    "blinded": lambda picture: cv2.add(picture, (215, 215, 215, 0)),
    "moved": lambda picture: np.roll(picture, (45, 70), axis=(0, 1)),
    "another": lambda picture: picture[::-1],
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_camera_is_one_event_that_says_so(model, change):
    pictures = (CHANGES[change](p) if 75 <= i < 225 else p for i, p in enumerate(scene.render(12, seed=5)))
    (event,) = model.score(pictures, fps=25).events
    assert (event.cause, event.box) == ("camera", (0, 0, 480, 270))
    assert (event.start_s, event.end_s) == pytest.approx((3, 9), abs=1.2)


def test_dimmer_light_is_no_camera_change(model):
    (scores,) = model.score((picture // 2 for picture in scene.render(2, seed=5)), fps=25).scores
    assert scores.levels["camera"].max() < 0.7
