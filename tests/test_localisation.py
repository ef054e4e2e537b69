"""RBDC, TBDC and pixel AUROC."""

import cv2
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import videopatchcore as vpc
from videopatchcore.research.labels import Labels
from videopatchcore.research.localisation import detection_criteria, localisation_metrics, regions_of
from videopatchcore.research.tracks import Tracks, read_tracks, tracks_from_masks
from videopatchcore.video.inputs import find_videos

HERE, THERE, ELSEWHERE = (0, 0, 0.2, 0.2), (0.4, 0, 0.6, 0.2), (0.8, 0.8, 1, 1)


def with_heat(heat, video="a"):
    frames = np.arange(len(heat))
    return vpc.Scores(video, frames, frames / 25, heat.max(axis=(1, 2)), {}, {}, heat)


def test_a_case_worked_out_on_paper():
    """In four frames, one track has two regions and another has one.

    From the top: a hit, a false box, a hit on the same track, two false boxes, and a hit on the other track.
    So regions are found at 0, 1/4 and 3/4 false boxes a frame, and tracks at 0 and 3/4.
    """
    tracks = Tracks.of([[0, 0, *HERE], [0, 1, *HERE], [1, 1, *THERE]])
    boxes = [(0, HERE), (0, THERE), (1, HERE), (2, HERE), (1, ELSEWHERE), (1, THERE)]
    regions = np.array([[frame, *box, 9 - rank] for rank, (frame, box) in enumerate(boxes)])
    assert detection_criteria([(regions, tracks)], 4) == pytest.approx({"rbdc": 2 / 3, "tbdc": 5 / 8})
    # With one frame's worth of false boxes used up, the rest count for nothing.
    assert detection_criteria([(regions, tracks)], 2) == pytest.approx({"rbdc": 1 / 2, "tbdc": 1 / 2})
    assert detection_criteria([(regions[:0], tracks)], 4) == {"rbdc": 0, "tbdc": 0}


@pytest.mark.parametrize(
    ("length", "width", "rbdc", "tbdc"), [(10, 0.02, 0.1, 1), (11, 0.02, 1 / 11, 0), (10, 0.019, 0, 0)]
)
def test_a_tenth_of_a_region_and_a_tenth_of_a_track_are_enough(length, width, rbdc, tbdc):
    tracks = Tracks.of([[0, frame, *HERE] for frame in range(length)])
    found = detection_criteria([(np.array([[0, 0, 0, width, 0.2, 1]]), tracks)], length)
    assert found == pytest.approx({"rbdc": rbdc, "tbdc": tbdc})


def test_each_peak_that_stands_apart_is_a_region():
    heat = np.zeros((2, 2, 10), np.float32)
    heat[1, 0] = [4, 5, 3.9, 4.2, 0, 0, 1, 2, 1.5, 0]
    np.testing.assert_allclose(regions_of(with_heat(heat)), [[1, 0, 0, 0.4, 0.5, 5], [1, 0.7, 0, 0.9, 0.5, 2]])


def test_tracks_follow_a_masks_regions_and_start_anew_after_a_gap():
    masks = np.zeros((5, 10, 20), bool)
    for frame in (0, 1, 2, 4):
        masks[frame, 0:3, frame : frame + 3] = True
    masks[1:3, 6:9, 10:14] = True
    tracks = tracks_from_masks(masks)
    assert [tracks.frame[tracks.track == track].tolist() for track in range(3)] == [[0, 1, 2], [1, 2], [4]]
    np.testing.assert_allclose(tracks.boxes[tracks.track == 1][0], [0.5, 0.6, 0.7, 0.9])


def test_pixel_auroc_is_that_of_all_pixels_and_videos_without_a_known_place_are_left_out():
    random = np.random.default_rng(0)
    heat, calm = random.integers(0, 64, (2, 6, 3, 4)).astype(np.float32) / 16
    pixels = heat.repeat(5, axis=1).repeat(5, axis=2)
    masks = random.random(pixels.shape) < pixels / 8
    labels = {
        "a": Labels("", frames=[(0, 5)], masks=lambda: masks),
        "calm": Labels(""),
        "b": Labels("", frames=[(0, 1)]),
    }
    metrics = localisation_metrics([with_heat(heat), with_heat(calm, "calm"), with_heat(9 + heat, "b")], labels, {})
    truth = np.append(masks, np.zeros(masks.size, bool))
    assert metrics["pixel_auroc"] == pytest.approx(roc_auc_score(truth, np.append(pixels, calm.repeat(25))))
    assert (metrics["localised_videos"], metrics["tracks"]) == (2, "derived from masks")


def test_both_published_forms_of_tracks(tmp_path):
    for folder in ("Test001", "corners", "centres"):
        (tmp_path / folder).mkdir()
    for number in (1, 2, 3):
        cv2.imwrite(tmp_path / f"Test001/{number:03}.tif", np.zeros((50, 100), np.uint8))
    videos = find_videos(tmp_path / "Test001", 25)[0]
    (tmp_path / "corners/Test001.txt").write_text("7,2,10,20,29,29\r\n\r\n")
    (tmp_path / "centres/Test001_gt.txt").write_text("003.jpg 7 20 25 20 10\n")
    for folder in ("corners", "centres"):
        (tracks,) = read_tracks(tmp_path / folder, videos).values()
        assert (tracks.track.tolist(), tracks.frame.tolist()) == ([7], [2])
        np.testing.assert_allclose(tracks.boxes, [[0.1, 0.4, 0.3, 0.6]])
    for line, reason in (
        ("7,3,1,1,2,2", "outside the 3 frames"),
        ("7,2,1,1", "is neither"),
        ("7,2,9,1,2,2", "is neither"),
    ):
        (tmp_path / "corners/Test001.txt").write_text(line)
        with pytest.raises(vpc.InputError, match=reason):
            read_tracks(tmp_path / "corners", videos)
