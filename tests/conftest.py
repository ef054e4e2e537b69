import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import av
import hypothesis
import numpy as np
import pytest

import videopatchcore as vpc
from videopatchcore.backends.backend import default_backend
from videopatchcore.demo import scene
from videopatchcore.extras import has_extra

from .peers import Broker, RtspServer

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
hypothesis.settings.load_profile("seeded")

# timm downloads for the oracle, without the limit that the product puts on this.
os.environ["HF_HUB_ETAG_TIMEOUT"] = "300"

SHARED = Path(__file__).resolve().parents[2] / "shared"
SMALL_ENCODER = "resnet18.a1_in1k"
# For models whose accuracy does not matter.
QUICK = {"cells": 96, "memory_rows": 300}
QUICK_OPTIONS = [word for name, value in QUICK.items() for word in ("--set", f"{name}={value}")]
BACKEND = default_backend()

# These modules import what an extra brings, so a plain install leaves them out.
EXTRAS = {
    "test_datasets.py": ["eval"],
    "test_docs.py": ["eval", "paper"],
    "test_evaluation.py": ["eval"],
    "test_localisation.py": ["eval"],
    "test_objects.py": ["paper"],
    "test_partitions.py": ["paper"],
    "test_pytorch.py": ["encoders"],
    "test_score_table.py": ["eval"],
}
collect_ignore = [name for name, extras in EXTRAS.items() if not all(map(has_extra, extras))]


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Scratch files and exported encoders stay out of the user's cache, and nothing there decides a test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VPC_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


def need(*extras):
    for extra in extras:
        if not has_extra(extra):
            pytest.skip(f"needs the extra {extra}")


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the labelled footage in ../shared")
    return SHARED


def run(*arguments, status=0, **options):
    done = subprocess.run(
        [sys.executable, "-m", "videopatchcore", *map(str, arguments)], capture_output=True, text=True, **options
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def require(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        pytest.skip(f"needs {' and '.join(missing)} on PATH")


@pytest.fixture
def server(tmp_path):
    require("mediamtx", "ffmpeg")
    with RtspServer(tmp_path) as server:
        yield server


@pytest.fixture
def broker(tmp_path):
    require("mosquitto")
    need("mqtt")
    with Broker(tmp_path) as broker:
        yield broker


@pytest.fixture(scope="module")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api")
    require("chromium")
    with sync_api.sync_playwright() as playwright:
        sync_api.expect.set_options(timeout=30_000)
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )


def ffmpeg(*arguments):
    require("ffmpeg")
    subprocess.run(["ffmpeg", "-v", "error", "-nostdin", *map(str, arguments)], check=True)


def events_in(folder):
    return json.loads((folder / "events.json").read_text())["events"]


def decode(path):
    with av.open(str(path)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def encode(path, pictures, fps=25, codec="libx264", pix_fmt="yuv420p", options=None, **container_options):
    with av.open(f"file:{path}", "w", **container_options) as container:
        stream = container.add_stream(codec, fps)
        encoder = stream.codec_context
        encoder.pix_fmt = pix_fmt
        encoder.options = options or ({"preset": "veryfast", "crf": "20", "g": "25"} if codec == "libx264" else {})
        for index, picture in enumerate(pictures):
            if index == 0:
                encoder.height, encoder.width = picture.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")))
        container.mux(stream.encode())
    return path


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The folder that `vpc demo` fills, with the real default encoder."""
    folder = tmp_path_factory.mktemp("demo")
    run("demo", "-o", folder)
    return folder


@pytest.fixture
def model(demo):
    return vpc.load(demo / "demo.vpc")


@pytest.fixture(scope="session")
def incidents(demo):
    return demo / "demo-incidents.mp4"


@pytest.fixture(scope="session")
def results(demo, incidents):
    return vpc.load(demo / "demo.vpc").score(incidents)


@pytest.fixture(scope="session")
def van(tmp_path_factory):
    """Six seconds, in which the van shows from about 2.5 s on."""
    pictures = list(scene.render(8, seed=2, incidents=True))[50:]
    return encode(tmp_path_factory.mktemp("van") / "van.mp4", pictures)


@pytest.fixture(scope="session")
def calm(tmp_path_factory):
    return encode(
        tmp_path_factory.mktemp("calm") / "calm.mp4",
        scene.render(30, seed=5),
        container_options={"movflags": "faststart"},
    )


@pytest.fixture(scope="session")
def paper(tmp_path_factory):
    """A small model of the published method, with footage and boxes: one box, around where the van comes."""
    need("paper")
    folder = tmp_path_factory.mktemp("paper")
    encode(folder / "normal.mp4", scene.render(20, seed=1, fps=5), fps=5)
    encode(folder / "van.mp4", scene.render(14, seed=2, incidents=True, fps=5), fps=5)
    for name in ("normal", "van"):
        rows = [f"{frame},-1,40,180,80,70,0.9,-1,-1,-1\n" for frame in range(1, 101)]
        (folder / f"{name}.txt").write_text("".join(rows))
    run(
        *("fit", folder / "normal.mp4", "-o", folder / "paper.vpc", "--preset", "paper", "--boxes", folder),
        *("--encoder", SMALL_ENCODER, "--set", "sigma_frames=2"),
    )
    return folder


@pytest.fixture(scope="session")
def quick(tmp_path_factory):
    """A folder with twelve seconds of normal footage, and a small model of it."""
    folder = tmp_path_factory.mktemp("quick")
    vpc.fit(
        encode(folder / "normal.mp4", scene.render(12, seed=1, fps=10), fps=10), output=folder / "m.vpc", **QUICK
    )
    return folder


@pytest.fixture
def small_disk(tmp_path_factory):
    """A folder with room for 2 MB."""
    folder = tmp_path_factory.mktemp("disk")
    if (
        sys.platform != "linux"
        or subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "none", folder]).returncode
    ):
        pytest.skip("needs the right to mount a small disk")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.fixture
def quickly(monkeypatch):
    """Things settle in 12 s."""
    monkeypatch.setattr("videopatchcore.engine.recent.SETTLE_S", 12)
    monkeypatch.setattr("videopatchcore.engine.recent.MILD_S", 4)
