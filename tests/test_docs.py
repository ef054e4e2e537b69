"""The manual's `sh` and `python` examples, on the demo's footage. `console` examples need other machines."""

import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest

from benchmarks.__main__ import BENCHMARKS
from benchmarks.page import PAGE, table_lines, with_table
from videopatchcore.live.config import Config
from videopatchcore.signals.presets import PRESETS

from .conftest import ffmpeg, run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language, pages=PAGES):
    return [code for page in pages for code in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)]


@pytest.fixture
def desk(demo, incidents, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder, video in (("normal", demo / "demo-normal.mp4"), ("dataset/train", demo / "demo-normal.mp4")):
        Path(folder).mkdir(parents=True)
        shutil.copy(video, folder)
    Path("dataset/test").mkdir()
    for folder in (".", "dataset/test"):
        shutil.copy(incidents, Path(folder, "night.mp4"))
    ffmpeg("-i", incidents, "-c", "copy", "-f", "segment", "-segment_time", 10, "%d.mp4")
    Path("recorder").mkdir()
    for number, file in enumerate(sorted(Path().glob("[0-9].mp4"))):
        file.rename(f"recorder/gate_20270102_0137{10 * number:02}.mp4")
    Path("dataset/labels.csv").write_text(blocks("csv")[0])


@pytest.mark.slow
def test_the_commands_run(desk):
    commands = dict.fromkeys(line for code in blocks("sh") for line in code.splitlines() if line.startswith("vpc "))
    assert len(commands) > 5
    for command in commands:
        assert run(*shlex.split(command, comments=True)[1:]).stdout


@pytest.mark.slow
def test_the_python_runs(desk, capsys):
    for code in blocks("python"):
        exec(code, {})
        assert "motion" in capsys.readouterr().out


def test_the_cameras_files_are_valid():
    files = [list(Config.model_validate(tomllib.loads(text)).cameras) for text in blocks("toml")]
    assert files == [["gate"], ["gate", "yard"]]


def test_every_benchmark_has_a_table_that_it_can_rewrite():
    text = PAGE.read_text()
    assert re.findall(r"^<!-- (.*) -->", text, re.MULTILINE) == list(BENCHMARKS)
    for name in BENCHMARKS:
        text = with_table(text, name, table_lines([[name], ["1"]]))
    assert text.count("| 1 |") == len(BENCHMARKS)
    assert re.sub(r"(?m)^\|.*\n", "", text) == re.sub(r"(?m)^\|.*\n", "", PAGE.read_text())


def test_every_setting_is_in_the_reference():
    text = (ROOT / "docs/reference.md").read_text()
    names = {name for preset in PRESETS.values() for name in type(preset).model_fields}
    assert {name for name in names if f"`{name}`" not in text} == {"extractor"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
