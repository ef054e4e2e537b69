import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import videopatchcore as vpc
from videopatchcore.demo import scene
from videopatchcore.model import file

from .conftest import need


def test_a_saved_model_is_the_same_model(model, van, tmp_path):
    model.save(tmp_path / "copy.vpc")
    copy = vpc.load(tmp_path / "copy.vpc")
    assert copy.info() == model.info()
    np.testing.assert_array_equal(copy.score(van).scores[0].score, model.score(van).scores[0].score)
    assert (tmp_path / "copy.vpc").stat().st_size < 50e6


def test_an_int8_model_needs_no_weights_and_holds_no_path_of_the_exporter(model, van, tmp_path, monkeypatch):
    monkeypatch.setenv("VPC_CACHE", str(tmp_path))
    monkeypatch.setattr("videopatchcore.backends.encoder.find_weights", None)
    assert len(model.score(van).events) == 1
    assert b".py" + b'"' not in model.state.basis.encoder.int8_graph


@given(st.floats(0, 1, exclude_max=True), st.booleans(), st.booleans())
def test_any_cut_or_flipped_byte_is_noticed(quick, tmp_path_factory, share, cut, in_header):
    content = bytearray((quick / "m.vpc").read_bytes())
    place = int(share * (2000 if in_header else len(content)))
    content[place] ^= 0x41
    path = tmp_path_factory.getbasetemp() / "damaged.vpc"
    path.write_bytes(content[:place] if cut else content)
    with pytest.raises(vpc.InputError, match=r"is damaged|is not a videopatchcore model"):
        vpc.load(path)


@pytest.mark.slow
def test_a_model_of_format_1_opens_whole_and_scores_as_it_did():
    need("encoders")
    model = vpc.load(Path(__file__).parent / "models/format-1.vpc")
    assert [source.kind for source in model.state.sources] == ["fit", "learned"]
    assert model.info()["ignored_share"] == pytest.approx(60 * 20 / (480 * 270))
    (scores,) = model.score(scene.render(8, seed=2, incidents=True, fps=5), fps=5).scores
    np.testing.assert_allclose(scores.score[::13], [0.064, 0.225, 1.379, 1.216], atol=0.05)


def test_foreign_and_missing_files(van, tmp_path):
    save_file({"weight": np.zeros(3)}, tmp_path / "other.safetensors")
    for path in (van, tmp_path / "other.safetensors"):
        with pytest.raises(vpc.InputError, match="is not a videopatchcore model"):
            vpc.load(path)
    with pytest.raises(vpc.InputError, match="No such file"):
        vpc.load(tmp_path / "missing.vpc")


def test_a_newer_format_asks_for_an_upgrade(quick, tmp_path):
    with safe_open(quick / "m.vpc", "numpy") as stored:
        header = json.loads(stored.metadata()[file.KEY]) | {"format": 99}
    save_file(load_file(quick / "m.vpc"), tmp_path / "new.vpc", {file.KEY: json.dumps(header)})
    with pytest.raises(vpc.InputError, match=r"has format 99.*upgrade"):
        vpc.load(tmp_path / "new.vpc")


def test_a_failed_save_leaves_the_earlier_model(model, quick, tmp_path, monkeypatch):
    def run_out_of_space(tensors, path, metadata):
        path.write_bytes(b"half")
        raise OSError(28, "No space left on device")

    (tmp_path / "m.vpc").write_bytes(earlier := (quick / "m.vpc").read_bytes())
    monkeypatch.setattr(file, "save_file", run_out_of_space)
    with pytest.raises(vpc.VpcError, match="No space left"):
        model.save(tmp_path / "m.vpc")
    assert (tmp_path / "m.vpc").read_bytes() == earlier
    assert not list(tmp_path.glob("*.part"))
