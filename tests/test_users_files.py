"""No ordinary step loses a user's work, or leaves stale results that pass for new."""

import json
import os
import shutil

import numpy as np
import onnx
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import videopatchcore as vpc
from videopatchcore.demo import scene
from videopatchcore.model.file import KEY
from videopatchcore.model.layout import checksum
from videopatchcore.results.run import Output, write_results

from .conftest import QUICK, QUICK_OPTIONS, encode, events_in, need, run


@pytest.fixture
def path(quick, tmp_path):
    return shutil.copy(quick / "m.vpc", tmp_path / "m.vpc")


@pytest.fixture
def taught(path, van, tmp_path):
    """Lesson 3 is the van. Lessons 2 and 4 were forgotten."""
    model, lesson = vpc.load(path), shutil.copy(van, tmp_path / "lesson.mp4")
    for stretch in ({"end_s": 0.5}, {"start_s": 2}, {"end_s": 0.5}):
        model.learn(lesson, **stretch)
    model.forget(2, 4)
    model.save(path)
    return lesson


@pytest.fixture(scope="module")
def other_normal(tmp_path_factory):
    return encode(tmp_path_factory.mktemp("other") / "normal.mp4", scene.render(11, seed=3, fps=10), fps=10)


def lessons_in(path):
    return [(source.id, source.start_s) for source in vpc.load(path).state.lessons]


def test_a_new_fit_learns_the_lessons_again_and_a_stale_model_is_not_saved_over_it(path, taught, other_normal, van):
    stale = vpc.load(path)
    assert "Learned again, as lesson 3" in run("fit", other_normal, "-o", path, *QUICK_OPTIONS).stdout
    fitted = vpc.load(path)
    assert fitted.info()["id"] != stale.info()["id"] and fitted.score(van).events == []

    with pytest.raises(vpc.VpcError, match="was fitted again in the meantime"):
        stale.save(path)
    assert vpc.load(path).digest == fitted.digest and lessons_in(path) == [(3, 2)]
    assert fitted.learn(van, end_s=0.5)[0].id == 5
    fitted.forget(3)
    assert len(fitted.score(van).events) == 1


@pytest.mark.slow
def test_saving_a_new_fit_keeps_the_lessons_too(path, taught, other_normal, quick, van):
    model = vpc.fit(
        [other_normal, quick / "normal.mp4", encode(path.with_name("a.mp4"), scene.render(1, seed=8))], **QUICK
    )
    model.save(path)
    # Its number is now that of a normal video, so it gets one that never meant anything else.
    assert lessons_in(path) == [(5, 2)] and vpc.load(path).score(van).events == []


@pytest.mark.parametrize(
    ("change", "reason"), [(os.remove, "no longer there"), (lambda p: os.truncate(p, 999), "changed")]
)
def test_a_lesson_that_cannot_be_learned_again_stops_the_fit_before_it_starts(path, taught, change, reason):
    change(taught)
    before = path.read_bytes()
    with pytest.raises(vpc.VpcError, match=rf"Lesson 3 of .*lesson.mp4 .*{reason}.* forget {path} 3$"):
        vpc.fit("not even looked for.mp4", output=path)
    assert path.read_bytes() == before


def test_another_model_is_not_saved_over_lessons(path, taught, quick):
    with pytest.raises(vpc.VpcError, match=f"has lessons that this model lacks.* forget {path} 3"):
        vpc.load(quick / "m.vpc").save(path)
    assert lessons_in(path) == [(3, 2)]


def test_a_model_is_not_saved_over_something_else(tmp_path):
    (notes := tmp_path / "cameras.toml").write_text("# videopatchcore\n[cameras.gate]\n")
    with pytest.raises(vpc.VpcError, match=r"is not a videopatchcore model\. It is not replaced"):
        vpc.fit("not even looked for.mp4", output=notes)
    assert notes.read_text().endswith("gate]\n")


def test_ids_are_never_used_again(path, taught, van):
    run("forget", path, 3)
    assert f"forget {path} 5" in run("learn", path, van, "--to", 0.5).stdout
    assert "3 is not a learned source" in run("forget", path, 3, status=2).stderr
    assert lessons_in(path) == [(5, 0)]


def test_a_watch_starts_with_what_was_learned_since_the_model_was_loaded(path, van):
    model, teacher = vpc.load(path), vpc.load(path)
    teacher.learn(van)
    teacher.save(path)
    assert [message["type"] for message in model.watch(van)] == ["model_reloaded", "online", "status"]


def score(path, video, folder, **options):
    return write_results(vpc.load(path).plan(video), Output(folder, path, **options))


def names_in(folder):
    return sorted(str(file.relative_to(folder)) for file in folder.rglob("[!.]*") if file.is_file())


@pytest.mark.parametrize(
    "name", ["scores.csv", "events.csv", "events.json", "events.db", "report.html", "report-media/1.mp4"]
)
def test_results_do_not_replace_files_that_are_not_ours(path, van, name, tmp_path, monkeypatch):
    (theirs := tmp_path / "out" / name).parent.mkdir(parents=True)
    theirs.write_text("video,frame,score\n")
    monkeypatch.setattr("videopatchcore.engine.scan.Scan.updates", None)
    with pytest.raises(vpc.VpcError, match="is in the way"):
        score(path, van, tmp_path / "out")
    assert names_in(tmp_path / "out") == [name] and theirs.read_text() == "video,frame,score\n"


def test_what_a_user_adds_to_the_results_stays(path, van, tmp_path):
    score(path, van, out := tmp_path / "out", annotate=True)
    with pytest.raises(vpc.VpcError, match="among the results that this run would replace"):
        score(path, out / "annotated/1-van.mp4", out)
    (out / "annotated/2-thief.mp4").write_text("mine")
    (out / "report.html").write_text("mine")
    score(path, van, out, report=False)
    names = [name for name in names_in(out) if not name.startswith("evidence/")]
    assert names == ["annotated/2-thief.mp4", "events.csv", "events.db", "events.json", "report.html", "scores.csv"]

    (out / "events.csv").write_text((out / "events.csv").read_text().replace("\n", ",verdict\n"))
    with pytest.raises(vpc.VpcError, match=r"events\.csv is in the way"):
        score(path, van, out, report=False)


def test_a_run_that_scores_nothing_sets_the_earlier_results_aside(path, van, tmp_path):
    score(path, van, out := tmp_path / "out")
    earlier = names_in(out)
    for _ in range(2):
        assert f"are now in {out}/earlier" in run("score", path, "gone.mp4", "-o", out, status=1).stderr
        page = (out / "report.html").read_text()
        assert '"frames": 0' in page and events_in(out) == []
        assert {*names_in(out / "earlier"), "events.db"} == {*earlier} and len(events_in(out / "earlier")) == 1
    score(path, van, out)
    assert names_in(out) == earlier


@pytest.mark.slow
def test_eval_does_not_replace_files_that_are_not_ours(tmp_path):
    need("eval")
    (tmp_path / "roc.png").write_text("mine")
    assert "roc.png is in the way" in run("eval", "not even looked for", "-o", tmp_path, status=1).stderr


def with_graph(change):
    def apply(header, arrays):
        graph = onnx.load_model_from_string(arrays["encoder/int8.onnx"].tobytes())
        change(graph)
        arrays["encoder/int8.onnx"] = np.frombuffer(graph.SerializeToString(), np.uint8)

    return apply


def read_from_a_file(graph):
    tensor = graph.graph.initializer[0]
    tensor.data_location = onnx.TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="secret.txt")


UNSOUND = {
    "a NaN gain": (lambda h, a: h["calibration"]["scales"]["motion"].update(gain=float("nan")), "is damaged"),
    "a negative gain": (lambda h, a: h["calibration"]["scales"]["motion"].update(gain=-1), "is damaged"),
    "no sources": (lambda h, a: h.update(sources=[]), "is damaged"),
    "no signals": (lambda h, a: h.update(signals=[]), "is damaged"),
    "no held-out footage": (lambda h, a: h["calibration"].update(held_out_s=0), "is damaged"),
    "a NaN row": (lambda h, a: a["memory/scene/vectors"].fill(np.nan), "is damaged"),
    "rows from nowhere": (lambda h, a: a["memory/scene/sources"].fill(9), "is damaged"),
    "a short column": (lambda h, a: a.update({"memory/scene/boxes": a["memory/scene/boxes"][1:]}), "is damaged"),
    "external data": (with_graph(read_from_a_file), "refers to other files"),
    "a newer graph": (with_graph(lambda graph: setattr(graph, "ir_version", 99)), "cannot run the model's encoder"),
}


@pytest.mark.parametrize("kind", UNSOUND)
def test_an_unsound_model_with_a_valid_checksum_is_refused(path, kind):
    with safe_open(path, "numpy") as file:
        header, arrays = json.loads(file.metadata()[KEY]), {k: v.copy() for k, v in load_file(path).items()}
    change, message = UNSOUND[kind]
    change(header, arrays)
    save_file(arrays, path, {KEY: json.dumps(header), "sha256": checksum(json.dumps(header), arrays)})
    with pytest.raises(vpc.InputError, match=message) as error:
        vpc.load(path)
    assert str(path) in str(error.value) and "\n" not in str(error.value)


def test_a_cache_that_cannot_be_written_is_named(path, quick, van, small_disk, tmp_path, monkeypatch):
    os.system(f"mount -o remount,ro {small_disk}")
    monkeypatch.setenv("VPC_CACHE", str(small_disk))
    for command in (["score", path, van, "-o", tmp_path], ["fit", quick / "normal.mp4", "-o", path]):
        error = run(*command, status=1).stderr
        assert f"Cannot write scratch files to {small_disk}" in error and "VPC_CACHE" in error
