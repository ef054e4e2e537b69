"""A caller's own loop."""

import gc
import itertools
import weakref

import av
import cv2
import numpy as np
import pytest

import videopatchcore as vpc
from videopatchcore.demo import scene

from .conftest import decode
from .staging import without


def pushed(detector, pictures, start_s=0, **options):
    """Each thing that became known, with the time of the frame that was pushed last."""
    found = [
        (number / 25, item)
        for number, picture in enumerate(pictures)
        for item in detector.push(picture, start_s + number / 25, **options)
    ]
    return found + [(np.inf, item) for item in detector.flush()]


def of_kind(kind, found):
    return [item for _, item in found if isinstance(item, kind)]


def outline(events):
    return [(e.first_frame, e.last_frame, e.peak_frame, e.cause, e.box) for e in events]


def test_decoded_frames_give_exactly_the_scores_and_events_of_their_file(model, results, incidents):
    with av.open(incidents) as container:
        found = pushed(model.detector(), container.decode(video=0))
    scores = vpc.Scores.join(of_kind(vpc.Scores, found))
    assert scores.frame.tolist() == list(range(650)) and scores.heat is None
    np.testing.assert_allclose(scores.score, results.scores[0].score, atol=1e-9)
    assert outline(of_kind(vpc.Event, found)) == outline(results.events)


def test_arrays_give_the_events_of_their_file_and_say_when_each_starts(model, results, incidents):
    found = pushed(model.detector(), (picture[..., ::-1] for picture in decode(incidents)), 1.8e9, bgr=True)
    scores = vpc.Scores.join(of_kind(vpc.Scores, found)).score
    # A file's grey is its own brightness, and an array's comes from colours that were rounded.
    assert np.abs(scores - results.scores[0].score).mean() < 0.06
    starts = [(time_s, item) for time_s, item in found if isinstance(item, vpc.EventStart)]
    for (known_s, start), event, expected in zip(starts, of_kind(vpc.Event, found), results.events, strict=True):
        assert (start.id, start.start_s, event.cause, event.start) == (
            event.id,
            event.start_s,
            expected.cause,
            None,
        )
        times = (event.start_s - 1.8e9, event.end_s - 1.8e9)
        assert times == pytest.approx((expected.start_s, expected.end_s), abs=0.15)
        assert known_s < expected.end_s + 4


def test_heat_is_each_cells_own_score(model, van):
    found = pushed(model.detector(heat=True), decode(van))
    scores, (event,) = vpc.Scores.join(of_kind(vpc.Scores, found)), of_kind(vpc.Event, found)
    assert scores.heat.shape == (150, 15, 27)
    np.testing.assert_allclose(scores.score, model.score(decode(van), fps=25).scores[0].score, atol=1e-4)
    highest = scores.heat.max(axis=(1, 2))
    assert (highest <= scores.score + 1e-3).all() and highest[event.peak_frame] > 0.75 * event.peak_score > 1
    row, column = np.unravel_index(scores.heat[event.peak_frame].argmax(), (15, 27))
    van_x = -50 + 44 * (event.peak_s + 2 - scene.VAN_S[0])
    assert abs((column + 0.5) * 480 / 27 - van_x) < 60 and 180 < (row + 0.5) * 270 / 15 < 262


@pytest.mark.slow
def test_a_paper_model_has_heat_too(paper, tmp_path):
    detector = vpc.Detector(vpc.load(paper / "paper.vpc").scorer(boxes=paper / "van.txt"), 1, heat=True)
    pictures = decode(paper / "van.mp4")[32:44]
    heat = vpc.Scores.join(of_kind(vpc.Scores, pushed(detector, pictures))).heat[6]
    assert heat[12, 4] > 1 and heat[12, 4] > heat[2, 20]


def test_an_event_stays_open_while_the_model_is_swapped(model, van):
    parked = list(scene.render(8, seed=2, incidents=True))[-1]
    detector, found = without(model, "lingering", "stoppage").detector(), []
    for number in range(250):
        if number == 75:
            model.learn(scene.render(1, seed=7), fps=25)
        if number == 150:
            model.learn([parked] * 10, fps=25)
        if number in (75, 150):
            found += detector.swap(model.scorer())
        found += detector.push(parked, number / 25)
    found += detector.flush()
    assert all(isinstance(item, vpc.Scores | vpc.EventStart | vpc.Event) for item in found)
    (event,) = [item for item in found if isinstance(item, vpc.Event)]
    assert (event.start_s, event.end_s) == (0, pytest.approx(6, abs=0.6))
    assert vpc.Scores.join([item for item in found if isinstance(item, vpc.Scores)]).frame.tolist() == list(
        range(250)
    )


def test_a_pause_is_no_movement_and_a_detector_goes_on_after_a_flush(model):
    detector, found = model.detector(), []
    for start_s, seed in ((0, 5), (60, 6), (62, 7)):
        for number, picture in enumerate(scene.render(2, seed=seed)):
            found += detector.push(
                cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) if seed == 7 else picture, start_s + number / 25
            )
        found += detector.flush() if start_s else []
    assert all(isinstance(item, vpc.Scores) for item in found) and sum(len(item.frame) for item in found) == 150


def test_frames_that_come_seconds_apart_make_one_event(model):
    detector = without(model, "lingering", "stoppage").detector()
    parked = list(scene.render(8, seed=2, incidents=True))[-1]
    found = [item for number in range(6) for item in detector.push(parked, 6 * number)] + detector.flush()
    assert [(item.start_s, item.end_s) for item in found if isinstance(item, vpc.Event)] == [(0, 36)]


def test_wrong_pushes_are_refused_and_change_nothing(model):
    detector, picture = model.detector(), next(scene.render(1, seed=5))
    found = detector.push(picture, 5)
    for arguments, message in [
        ((picture, 5), "must rise, but 5 follows 5"),
        ((picture, float("nan")), "must be a number of seconds"),
        ((None, 6), "The picture is None"),
        ((picture / 255, 6), "uint8, not .* float64"),
    ]:
        with pytest.raises(vpc.VpcError, match=message):
            detector.push(*arguments)
    found += detector.push(picture, 5.04) + detector.flush()
    assert vpc.Scores.join(found).time_s.tolist() == [5, 5.04]


def test_scanning_endless_arrays_gives_results_as_it_goes(model):
    with model.scan(itertools.cycle(scene.render(0.2, seed=5)), fps=25) as updates:
        assert next(updates).frame[0] == 0


def test_a_detector_that_is_dropped_frees_its_memory_without_a_collection(model):
    detector = model.detector()
    pushed(detector, scene.render(1, seed=3))
    gc.disable()
    try:
        left = weakref.ref(detector)
        del detector
        assert left() is None
    finally:
        gc.enable()
