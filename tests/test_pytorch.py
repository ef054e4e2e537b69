"""The default graph against timm, and the PyTorch path, on CUDA if there is one, against the CPU's."""

from unittest.mock import Mock

import numpy as np
import pytest
import timm
import torch
from safetensors.numpy import load_file, save_file

import videopatchcore as vpc
from reference import plain
from videopatchcore.backends import backend, device
from videopatchcore.backends.coreset import greedy_coreset
from videopatchcore.backends.cuda_search import DeviceRows, device_coreset
from videopatchcore.backends.encoder import Encoder
from videopatchcore.backends.graph import SHIPPED
from videopatchcore.backends.runtime import OnnxRuntime
from videopatchcore.backends.search import HostRows
from videopatchcore.backends.weights import find_weights
from videopatchcore.demo import scene

from .conftest import BACKEND, QUICK, SMALL_ENCODER, need

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not BACKEND.device, reason="needs a GPU"))]


@pytest.mark.parametrize("size", [(416, 256), (32, 96)])
def test_the_shipped_graph_is_timms_network(size):
    encoder = Encoder.prepare(SHIPPED, "float32", size, list, gpu=False)
    picture = next(scene.render(1, seed=1))[None, : size[1], : size[0]]
    oracle = plain.Encoder(SHIPPED)
    oracle.clip = False  # its own preprocessing, and not the paper's
    oracle.network.forward = oracle.network.forward_features  # the head takes one size only
    expected = oracle(torch.from_numpy(picture).permute(0, 3, 1, 2).float())
    for ours, theirs in zip(OnnxRuntime(encoder.float_graph())(picture), expected, strict=True):
        np.testing.assert_allclose(ours, theirs.permute(0, 2, 3, 1), atol=1e-3)
    assert b"BatchNormalization" not in encoder.float_graph().read_bytes()


def test_local_weights_are_the_same_encoder(tmp_path):
    hub = find_weights(SMALL_ENCODER)
    local = tmp_path / f"{SMALL_ENCODER}.safetensors"
    local.write_bytes(hub.file.read_bytes())
    encoder = Encoder.prepare(str(local), "float32", (224, 224), list, gpu=False)
    assert (encoder.record.sha256, encoder.record.revision) == (hub.sha256, None)
    assert encoder.trunk()(torch.zeros(1, 64, 64, 3))[1].shape == (1, 4, 4, 256)

    save_file({name: np.zeros_like(array) for name, array in load_file(local).items()}, local)
    with pytest.raises(vpc.VpcError, match="not those that the model was fitted with"):
        encoder.trunk()


def test_a_card_without_kernels_leaves_the_work_to_the_cpu(monkeypatch, caplog):
    monkeypatch.setattr(device, "_has_driver", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", Mock(side_effect=RuntimeError("CUDA error: no kernel image is available")))
    assert device.torch_device() is None
    assert "the CPU is used (CUDA error: no kernel image" in caplog.text


@pytest.mark.parametrize("name", DEVICES)
def test_pytorch_search_and_coreset_agree_with_numpy(name):
    rows, queries = np.random.default_rng(0).normal(size=(2, 3000, 16)).astype(np.float32)
    assert device_coreset(rows, 200, name).tolist() == greedy_coreset(rows, 200, BACKEND.pool).tolist()
    there, here, hidden = DeviceRows(rows, name), HostRows(rows, BACKEND.pool), np.arange(3000) < 1000
    assert there.outliers(queries, hidden, 9).max() == pytest.approx(
        here.outliers(queries, hidden, 9).max(), abs=1e-4
    )
    np.testing.assert_allclose(there.outliers(queries, hidden, 0), here.outliers(queries, hidden, 0), atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("name", DEVICES)
def test_the_pytorch_path_scores_as_the_onnx_path_does(quick, van, name, monkeypatch):
    monkeypatch.setattr(backend, "WORTH_A_GPU", 50_000)
    scores = []
    for chosen in (None, name):
        own = backend.Backend(2, lambda chosen=chosen: chosen)
        monkeypatch.setattr(backend, "_backend_of", lambda process, own=own: own)
        model = vpc.fit(quick / "normal.mp4", **QUICK, precision="float32")
        scores.append(model.score(van).scores[0].score)
    np.testing.assert_allclose(*scores, atol=0.1 if name == "cuda" else 0.02)


@pytest.mark.slow
def test_dinov2_finds_the_van(quick, van):
    need("paper")
    model = vpc.fit(quick / "normal.mp4", **QUICK, encoder="facebook/dinov2-small")
    assert model.state.basis.encoder.record.precision == "int8"
    assert [round(event.end_s) for event in model.score(van).events][-1] == 6


def test_a_vision_transformer_of_timm_gives_a_cell_for_each_patch(tmp_path):
    name = "test_vit.r160_in1k"
    save_file(
        {key: value.numpy() for key, value in timm.create_model(name).state_dict().items()},
        tmp_path / f"{name}.safetensors",
    )
    encoder = Encoder.prepare(str(tmp_path / f"{name}.safetensors"), "float32", (96, 64), list, gpu=False)
    picture = next(scene.render(1, seed=1))[None, :64, :96]
    maps = OnnxRuntime(encoder.float_graph())(picture)
    assert [layer.shape for layer in maps] == [(1, 8, 12, 64), (1, 4, 6, 64)]
    np.testing.assert_allclose(maps[1], encoder.trunk()(torch.from_numpy(picture))[1], atol=1e-3)
