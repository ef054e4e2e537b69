from functools import partial

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import videopatchcore as vpc
from videopatchcore.signals.published import detectors
from videopatchcore.signals.published.detectors import local_digest
from videopatchcore.signals.published.detr import Detr
from videopatchcore.signals.published.pretrained import Pretrained, folder_of

from .conftest import BACKEND, SMALL_ENCODER, decode, need

load_detector = partial(detectors.load_detector, backend=BACKEND)

NAMES = {0: "person", 1: "dog", 2: "car"}
# Centre, size, class and confidence, in a 64 x 64 input.
CANDIDATES = [
    (20, 30, 10, 20, 0, 0.9),
    (21, 30, 10, 20, 0, 0.8),  # the same person again
    (21, 30, 10, 20, 2, 0.7),  # a car behind them
    (50, 30, 8, 8, 1, 0.9),  # a class that is not wanted
    (40, 40, 8, 8, 0, 0.3),
]


def output_of(layout):
    table = np.float32(CANDIDATES)
    scores = np.eye(3, dtype=np.float32)[table[:, 4].astype(int)] * table[:, 5:]
    if layout == "v5":
        return np.hstack([table[:, :4], np.sqrt(table[:, 5:]), np.sqrt(scores)])
    if layout == "v8":
        return np.hstack([table[:, :4], scores]).T
    table = np.delete(table, 1, axis=0)
    return np.hstack([table[:, :2] - table[:, 2:4] / 2, table[:, :2] + table[:, 2:4] / 2, table[:, [5, 4]]])


def export(path, output):
    graph = helper.make_graph(
        [helper.make_node("Constant", [], ["output0"], value=numpy_helper.from_array(output[None]))],
        "yolo",
        [helper.make_tensor_value_info("images", onnx.TensorProto.FLOAT, [1, 3, 64, 64])],
        [helper.make_tensor_value_info("output0", onnx.TensorProto.FLOAT, None)],
    )
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {"names": str(NAMES)})
    onnx.save(model, path)
    return str(path)


@pytest.mark.parametrize("layout", ["v5", "v8", "v10"])
def test_yolo_layouts_give_boxes_in_the_frames_pixels(layout, tmp_path):
    detect = load_detector(export(tmp_path / "yolo.onnx", output_of(layout)), ["Person", "car"], 0.6)
    # Scaled by a half, with 8 rows of padding above.
    found = detect(np.zeros((96, 128, 3), np.uint8))
    np.testing.assert_allclose(found, [[30, 24, 50, 64, 0.9], [32, 24, 52, 64, 0.7]], atol=1e-5)


def test_nothing_found_is_an_empty_table(tmp_path):
    detect = load_detector(export(tmp_path / "yolo.onnx", output_of("v8")), ["person"], 0.99)
    assert detect(np.zeros((96, 128, 3), np.uint8)).shape == (0, 5)


def test_an_unknown_class_lists_the_known_ones(tmp_path):
    with pytest.raises(vpc.UsageError, match=r"no class 'cat'. It has: car, dog, person"):
        load_detector(export(tmp_path / "yolo.onnx", output_of("v8")), ["cat"], 0.6)


def test_a_file_that_is_no_detector(tmp_path):
    (tmp_path / "yolo.onnx").write_text("hello")
    with pytest.raises(vpc.VpcError, match="not a YOLO detector"):
        load_detector(str(tmp_path / "yolo.onnx"), ["person"], 0.6)


@pytest.mark.slow
def test_detr_finds_the_cyclist(shared):
    need("paper")
    picture = decode(shared / "footage/ped2/test/Test002.mp4")[150]
    rows, columns = np.nonzero(np.load(shared / "footage/ped2/masks.npz")["Test002"][150])
    boxes = load_detector("facebook/detr-resnet-50", ["person"], 0.6)(picture)
    assert 10 < len(boxes) < 40
    x, y = columns.mean(), rows.mean()
    assert any(x1 < x < x2 and y1 < y < y2 and x2 - x1 < 50 for x1, y1, x2, y2, _ in boxes)


@pytest.mark.slow
def test_a_replaced_detector_is_noticed(paper, van, tmp_path):
    detector = export(tmp_path / "yolo.onnx", output_of("v8"))
    options = {"preset": "paper", "encoder": SMALL_ENCODER, "detector": detector, "classes": "person"}
    vpc.fit(paper / "normal.mp4", output=tmp_path / "m.vpc", **options)
    export(detector, output_of("v5"))
    with pytest.raises(vpc.VpcError, match="is not the one that the model was fitted with"):
        vpc.load(tmp_path / "m.vpc").score(van)


def test_a_detector_folder_is_known_by_its_weights_and_configuration(tmp_path):
    digests = []
    for name in ("model.safetensors", "config.json", "README.md"):
        (tmp_path / name).write_text(name)
        digests.append(local_digest(str(tmp_path)))
    assert digests[0] != digests[1] == digests[2]


@pytest.mark.slow
def test_the_exported_detr_gives_pytorchs_boxes(shared):
    need("paper")
    name, picture = "facebook/detr-resnet-50", decode(shared / "footage/station-bag/test/test01.mp4")[0]
    ours, theirs = Detr(folder_of(name), name)(picture), Pretrained(folder_of(name), name, "cpu")(picture)
    found = theirs[:, 4] > 0.6
    assert found.sum() >= 3
    np.testing.assert_allclose(ours[found, :4], theirs[found, :4], atol=1)
    np.testing.assert_allclose(ours[found, 4:], theirs[found, 4:], atol=0.03)
