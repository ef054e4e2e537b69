import shutil

import cv2
import numpy as np
import pytest

import videopatchcore as vpc
from videopatchcore.research.datasets import open_dataset

from .conftest import encode

PIXEL = cv2.imencode(".png", np.zeros((2, 2), np.uint8))[1].tobytes()
AVENUE_PART = {8: 36, 17: 426, 18: 294, 19: 248, 20: 273, 21: 76}


def frames(folder, count, suffix=".jpg"):
    folder.mkdir(parents=True)
    for number in range(count):
        (folder / f"{number + 1:03}{suffix}").write_bytes(PIXEL)


def video(path, count):
    path.parent.mkdir(parents=True, exist_ok=True)
    encode(path, np.zeros((count, 16, 16, 3), np.uint8), codec="mpeg4")


def truths(data):
    counts = {v.name: np.arange(v.stored_frames()) for v in data.test}
    return [data.labels[name].of(frame, frame / 25) for name, frame in counts.items()]


def test_every_form_of_ped2s_labels_agrees(shared, tmp_path):
    own = open_dataset(shared / "footage/ped2")
    expected, masks = truths(own), np.load(shared / "footage/ped2/masks.npz")
    assert (sum(map(sum, expected)), sum(map(len, expected))) == (1648, 2010)

    official, packaged = tmp_path / "UCSDped2", tmp_path / "ped2"
    frames(official / "Train/Train001", 3, ".tif")
    frames(packaged / "training/frames/01", 3)
    for number, truth in enumerate(expected, 1):
        frames(official / f"Test/Test{number:03}", len(truth), ".tif")
        frames(packaged / f"testing/frames/{number:02}", len(truth))
        (folder := official / f"Test/Test{number:03}_gt").mkdir()
        for index, mask in enumerate(masks[f"Test{number:03}"][:, ::4, ::4]):
            cv2.imwrite(folder / f"frame{index + 1:03}.bmp", 255 * mask.astype(np.uint8))
        assert masks[f"Test{number:03}"].any(axis=(1, 2)).tolist() == truth.tolist()
    for litter in ("Test/.DS_Store", "Test/._UCSDped2.m", "Test/UCSDped2.m~", "Test/Test001/._001.tif"):
        (official / litter).write_text("litter")
    shutil.copy(shared / "formats/ucsd/UCSDped2/Test/UCSDped2.m", official / "Test")
    shutil.copy(shared / "formats/interval-mat/ped2.mat", packaged)

    for root in (official, packaged):
        data = open_dataset(root)
        assert data.kind == "UCSD"
        assert [t.tolist() for t in truths(data)] == [t.tolist() for t in expected]
    mask = open_dataset(official).labels[str(official / "Test/Test004")].masks()[100]
    assert mask.any() and (mask == masks["Test004"][100, ::4, ::4]).all()

    shutil.rmtree(packaged / "testing/frames/03")
    with pytest.raises(vpc.InputError, match="labels for 12 videos, and there are 11: number 3 is missing"):
        open_dataset(packaged)
    with pytest.raises(vpc.InputError, match=r"Did you mean .*UCSDped2"):
        open_dataset(tmp_path)


def test_ped1_has_several_ranges_in_a_clip(shared, tmp_path):
    frames(tmp_path / "Train/Train001", 3)
    for number in range(1, 37):
        frames(tmp_path / f"Test/Test{number:03}", 200)
    shutil.copy(shared / "formats/ucsd/UCSDped1/Test/UCSDped1.m", tmp_path / "Test")
    assert open_dataset(tmp_path).labels[str(tmp_path / "Test/Test005")].frames == [(4, 89), (139, 199)]


def test_avenues_official_masks(shared, tmp_path):
    video(tmp_path / "training_videos/01.avi", 3)
    for number, count in AVENUE_PART.items():
        video(tmp_path / f"testing_videos/{number:02}.avi", count)
    shutil.copyfile(shared / "formats/avenue/testing_videos/21.avi", tmp_path / "testing_videos/21.avi")
    data = open_dataset(tmp_path, shared / "formats/avenue/ground_truth_demo")
    assert data.kind == "CUHK Avenue" and data.label_set.endswith("(the official masks)")
    expected = truths(open_dataset(shared / "footage/avenue-part"))
    assert [t.tolist() for t in truths(data)] == [t.tolist() for t in expected]
    assert data.labels[data.test[-1].name].masks()[30].shape == (360, 640)


def test_avenues_other_label_set(shared, tmp_path):
    frames(tmp_path / "training/frames/01", 3)
    video(tmp_path / "testing/videos/01.avi", 15324 - 76)
    shutil.copy(shared / "formats/avenue/frame_labels_avenue.npy", tmp_path)
    with pytest.raises(vpc.InputError, match=r"have 15248 frames, but .* labels 15324"):
        open_dataset(tmp_path)
    video(tmp_path / "testing/videos/21.avi", 76)
    data = open_dataset(tmp_path)
    assert "not the official masks" in data.label_set
    assert np.flatnonzero(truths(data)[1])[[0, -1]].tolist() == [13, 65]


@pytest.mark.parametrize(
    ("train", "test", "labels"),
    [("training/videos", "testing/frames", "testing/test_frame_mask"), ("training", "testing", "testframemask")],
)
def test_shanghaitech(shared, tmp_path, train, test, labels):
    for name in ("01_001", "13_001"):
        video(tmp_path / train / f"{name}.avi", 3)
    originals = sorted((shared / "formats/shanghaitech/test_frame_mask").iterdir())
    for original in originals:
        frames(tmp_path / test / original.stem, len(np.load(original)))
    shutil.copytree(originals[0].parent, tmp_path / labels)
    data = open_dataset(tmp_path)
    assert data.kind == "ShanghaiTech"
    assert [t.tolist() for t in truths(data)] == [np.load(original).tolist() for original in originals]
    assert [(len(a), len(b)) for a, b in data.cameras()] == [(1, 2)]

    (tmp_path / test / "01_0014/001.jpg").unlink()
    with pytest.raises(vpc.InputError, match=r"01_0014 has 264 frames, but .* labels 265"):
        open_dataset(tmp_path)
    shutil.rmtree(tmp_path / test / "01_0014")
    with pytest.raises(vpc.InputError, match="names '01_0014', but there is no such test video"):
        open_dataset(tmp_path)


@pytest.mark.parametrize("official", [True, False])
def test_corridor(official, tmp_path):
    for name, flags in (("000209", [0, 1, 1]), ("000210", [1, 0, 0, 0])):
        if official:
            video(tmp_path / f"Train/1{name}/1{name}.avi", 3)
            video(tmp_path / f"Test/{name}/{name}.avi", len(flags))
        else:
            frames(tmp_path / f"training/1{name}", 3)
            frames(tmp_path / f"testing/{name}", len(flags))
        (folder := tmp_path / ("Test" if official else "groundtruth") / name).mkdir(parents=True, exist_ok=True)
        np.save(folder / f"{name}.npy", flags)
    data = open_dataset(tmp_path)
    assert (data.kind, [t.tolist() for t in truths(data)]) == ("IITB Corridor", [[0, 1, 1], [1, 0, 0, 0]])


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    root = tmp_path_factory.mktemp("own")
    for name in ("train/a.mp4", "test/08.mp4", "test/x/cam.mp4", "test/y/cam.mp4"):
        video(root / name, 100)
    return root


@pytest.mark.parametrize(
    "text",
    [
        "video,first_frame,last_frame\n08.mp4,25,50\n",
        "\ufeffMy labels;;\r\n;;\r\nLast Frame;VIDEO;First frame;Note\r\n50;8;25;a, b\r\n;;;\r\n;x/cam.mp4;;\r\n",
        "sep=,\nfile , start_frame , end_frame\n# checked\n08.MP4 , 25.0 , 50.0\n",
        "video\tstart (s)\tend (s)\ntest\\08.mp4\t1\t2.00\n",
        "video,first_frame,last_frame\n08,2.50E+01,5E+01\n",
        "video;start_s;end_s\n08;1,0;1,5\n08;1,5;2\n",
        'video,start,end\n"08.mp4",0:01,0:00:02\n',
        "video,from,to\n08.mp4,12:00:01 AM,00:02.0\n",
    ],
)
def test_labels_as_people_save_them(own, text):
    (own / "labels.csv").write_text(text)
    first, *others = truths(open_dataset(own))
    assert np.flatnonzero(first).tolist() == list(range(25, 51))
    assert not np.any(others)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header row"),
        ("video,start,end\n08,25,50\n", "'25' on line 2 .* could be frames or seconds"),
        ("video,start_s,end_s\n08,1,5,2,5\n", "Line 2 .* more cells than the header"),
        ("video,start_s,end_s\n08,0:01,2:00\n", "lasts 4.0 s, but a range .* ends at 120 s"),
        ("video,first_frame,last_frame\n08,25,100\n", "has 100 frames, but a range .* needs 101"),
        ("video,first_frame,last_frame\n08,50,25\n", r"ends \(25\) before it starts \(50\)"),
        ("video,first_frame,last_frame\n08,2.5,9\n", "'2.5' on line 2 .* not a frame number"),
        ("video,first_frame,last_frame\ncam.mp4,1,2\n", "could mean .*x/cam.mp4 or .*y/cam.mp4"),
        ("video,first_frame,last_frame\n09.mp4,1,2\n", "'09.mp4', but there is no such test video"),
    ],
)
def test_unclear_labels_name_the_cause(own, text, message):
    (own / "labels.csv").write_text(text)
    with pytest.raises(vpc.InputError, match=message):
        open_dataset(own)
