"""What depends on the Python, the libraries and the extras that are installed."""

import csv
import multiprocessing
import os
import re
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

import videopatchcore as vpc
from videopatchcore.backends import backend, device
from videopatchcore.demo import scene
from videopatchcore.extras import MODULES

from .conftest import QUICK_OPTIONS, ffmpeg
from .peers import Quiet, web_server

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
OPTIONAL = sorted({module for modules in MODULES.values() for module in modules})


def run_without_extras(*arguments, status=0):
    script = f"import sys, runpy; sys.modules.update(dict.fromkeys({OPTIONAL})); "
    script += "runpy.run_module('videopatchcore', run_name='__main__')"
    done = subprocess.run([sys.executable, "-c", script, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == status and "Traceback" not in done.stderr and "Warning" not in done.stderr, (
        done.stderr
    )
    return done


@pytest.mark.slow
@pytest.mark.parametrize("size", [(64, 200), (1280, 272)])
def test_the_default_preset_needs_no_extra_at_any_size(quick, size, tmp_path, monkeypatch):
    monkeypatch.setenv("VPC_CACHE", str(tmp_path / "empty"))
    ffmpeg("-i", quick / "normal.mp4", "-vf", f"scale={size[0]}:{size[1]},setsar=1", video := tmp_path / "a.mp4")
    run_without_extras("fit", video, "-o", model := tmp_path / "m.vpc", *QUICK_OPTIONS)
    assert "No events in 120 frames" in run_without_extras("score", model, video, "-o", tmp_path / "out").stdout
    assert '"finished"' in run_without_extras("watch", model, video).stdout
    assert "Learned" in run_without_extras("learn", model, video, "--to", 1).stdout


@pytest.mark.parametrize(
    ("arguments", "extra"),
    [
        ("fit gone.mp4 -o m.vpc --preset paper", "paper"),
        ("fit gone.mp4 -o m.vpc --encoder resnet18.a1_in1k", "encoders"),
        ("fit gone.mp4 -o m.vpc --precision float16", "cuda"),
        ("fit gone.mp4 -o m.vpc --ray", "ray"),
        ("watch MODEL VIDEO --mqtt mqtt://127.0.0.1", "mqtt"),
        ("watch MODEL VIDEO --notify json://127.0.0.1 --recordings kept", "notify"),
        ("eval gone", "eval"),
        ("study gone -o out", "eval"),
    ],
)
def test_a_missing_extra_is_named_before_any_work(quick, van, arguments, extra, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = [{"MODEL": quick / "m.vpc", "VIDEO": van}.get(word, word) for word in arguments.split()]
    assert run_without_extras(*words, status=1).stderr.endswith(f' -m pip install "videopatchcore[{extra}]"\n')
    assert extra in PROJECT["optional-dependencies"]


def test_versions_that_are_known_not_to_work_are_ruled_out():
    requirements = PROJECT["dependencies"] + sum(PROJECT["optional-dependencies"].values(), [])  # noqa: RUF017
    least = {
        name: tuple(map(int, v.split("."))) for name, v in re.findall(r"([\w-]+)>=([\d.]+)", " ".join(requirements))
    }
    assert least["av"] >= (18, 1) and least["onnxscript"] >= (0, 7) and least["transformers"] >= (5, 1)
    assert not any("<" in requirement for requirement in requirements)


def test_a_driver_without_pytorch_leaves_the_work_to_the_cpu(monkeypatch):
    monkeypatch.setattr(device, "_has_driver", lambda: True)
    monkeypatch.setitem(sys.modules, "torch", None)
    own = backend.Backend(1, device.torch_device)
    points = np.random.default_rng(0).normal(size=(5000, 256)).astype(np.float32)
    assert points.size > backend.WORTH_A_GPU and own.device is None
    assert own.rows(points).outliers(points[:3], None, np.inf).max() == 0 and len(own.coreset(points, 5)) == 5


def in_a_forked_child(work):
    context = multiprocessing.get_context("fork")
    answers = context.Queue()
    (child := context.Process(target=lambda: answers.put(work()), daemon=True)).start()
    try:
        return answers.get(timeout=100)
    finally:
        child.kill()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_score_after_its_parent_has(model, van):
    detector, picture = model.detector(), np.kron(next(scene.render(1, seed=5)), np.ones((4, 4, 1), np.uint8))
    expected = model.score(van).events
    assert in_a_forked_child(lambda: model.score(van).events) == expected and expected
    assert len(in_a_forked_child(lambda: detector.push(picture, 0) + detector.flush())) == 1


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_run_a_detector_after_its_parent_has(paper):
    model, pictures = vpc.load(paper / "paper.vpc"), list(scene.render(0.16, seed=1))
    expected = model.score(pictures, fps=25).scores[0].score
    ours = in_a_forked_child(lambda: model.score(pictures, fps=25).scores[0].score)
    np.testing.assert_allclose(ours, expected, atol=0.05)


@pytest.mark.parametrize("library", ["typer", "numpy", "cv2"])
def test_ctrl_c_during_an_import_is_quiet(demo, incidents, library, tmp_path):
    script = f"""
import os, signal, sys

class Interrupting:
    def find_spec(self, name, *rest):
        if name.startswith("{library}."):
            sys.meta_path.remove(self)
            os.kill(os.getpid(), signal.SIGINT)

sys.meta_path.insert(0, Interrupting())
from videopatchcore.__main__ import main
main()"""
    command = [sys.executable, "-c", script, "score", demo / "demo.vpc", incidents, "-o", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 128 + signal.SIGINT and os.listdir(tmp_path) == []  # noqa: PTH208
    assert [line for line in done.stderr.splitlines() if line and not line.startswith("Scoring")] == []


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on address space")
@pytest.mark.parametrize("spare_mb", [250, 700])
def test_running_out_of_memory_is_no_damage(demo, van, spare_mb, tmp_path):
    source = "color=gray:s=8190x5460:r=25"
    ffmpeg("-f", "lavfi", "-i", source, "-frames:v", 30, "-preset", "ultrafast", huge := tmp_path / "huge.mp4")
    script = f"""
import resource, sys, psutil, videopatchcore
from videopatchcore.__main__ import main
videopatchcore.load(sys.argv[2]).score(sys.argv[4])
limit = psutil.Process().memory_info().vms + {spare_mb} * 2**20
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
main()"""
    command = [sys.executable, "-c", script, "score", demo / "demo.vpc", huge, van, "-o", tmp_path, "--no-report"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and f"Out of memory on {huge}" in done.stderr, done.stderr
    assert "damaged" not in done.stderr and "Traceback" not in done.stderr
    with (tmp_path / "scores.csv").open() as file:
        assert sum(row["video"] == str(van) for row in csv.DictReader(file)) == 150


def test_a_download_is_tried_however_long_the_hub_may_take(tmp_path, monkeypatch):
    requests = []

    class Mirror(Quiet):
        def do_HEAD(self):
            requests.append(self.path)
            self.send_error(404)

    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "1500000000")
    with web_server(Mirror) as host:
        monkeypatch.setenv("HF_ENDPOINT", f"http://{host}")
        fetch = "from videopatchcore.backends.weights import hub_file; hub_file('some/encoder', 'config.json')"
        subprocess.run([sys.executable, "-c", fetch], capture_output=True)
    assert "/some/encoder/resolve/main/config.json" in requests
