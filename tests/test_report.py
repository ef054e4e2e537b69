import csv
import os
import shlex
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest

import videopatchcore as vpc
from videopatchcore.demo import scene
from videopatchcore.engine.event import Times
from videopatchcore.results.folder import MEDIA
from videopatchcore.results.report.page import write_page
from videopatchcore.results.run import Output, write_results
from videopatchcore.results.summary import Summary

from .conftest import decode, encode, events_in, run

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@contextmanager
def opened(browser, folder, width=1280):
    """The page, which must keep the console clean and ask for nothing outside its folder."""
    page = browser.new_page(viewport={"width": width, "height": 900})
    noise, requests = [], []
    page.on("console", lambda message: noise.append(message.text))
    page.on("pageerror", lambda error: noise.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))
    page.goto((folder / "report.html").as_uri())
    yield page
    page.close()
    assert noise == []
    assert [url for url in requests if not url.startswith((folder.as_uri(), "data:"))] == []


def test_a_moved_report_plays_the_event_that_is_clicked(browser, demo, tmp_path):
    folder = shutil.copytree(demo, tmp_path / "moved elsewhere")
    with opened(browser, folder) as page:
        timeline = page.locator("#videos canvas")
        for event, headline in zip(events_in(demo), ["Unfamiliar sight", "Unusual speed"], strict=True):
            timeline.click(position={"x": timeline.bounding_box()["width"] * event["peak_s"] / 26, "y": 40})
            expect(page.locator("#headline")).to_contain_text(headline)
            page.wait_for_function("() => document.getElementById('clip').currentTime > 0.3")
            for picture in ("heat", "region", "normal"):
                assert page.locator(f"#{picture}").evaluate("picture => picture.naturalWidth") > 100
        expect(page.locator("#nearest")).to_contain_text("demo-normal.mp4 at 0:")


def test_the_keyboard_and_a_narrow_screen(browser, demo):
    with opened(browser, demo, width=360) as page:
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.keyboard.press("Tab")
        page.keyboard.press("ArrowDown")
        expect(page.locator("#headline")).to_contain_text("2. ")
        page.locator("#videos").scroll_into_view_if_needed()
        page.locator("#videos canvas").focus()
        for key in ("ArrowRight", "ArrowRight", "+", "ArrowLeft", "Enter"):
            page.keyboard.press(key)
        expect(page.locator("#headline")).to_contain_text("Unfamiliar sight")


def test_an_event_can_be_opened_from_the_video_that_it_runs_on_into(browser, demo, incidents, tmp_path):
    pictures = decode(incidents)
    parts = [encode(tmp_path / f"{first}.mp4", pictures[first : first + 200]) for first in (0, 200, 400)]
    run("score", demo / "demo.vpc", *parts, "--join", "-o", tmp_path)
    with opened(browser, tmp_path) as page:
        expect(page.locator("#headline")).to_contain_text("Unusual speed")
        page.locator("#videos .video").nth(1).scroll_into_view_if_needed()
        page.locator("#videos .video").nth(1).locator("canvas").click(position={"x": 100, "y": 40})
        expect(page.locator("#headline")).to_contain_text("Unfamiliar sight")


def test_nothing_found_is_said_plainly(browser, demo, tmp_path):
    run("score", demo / "demo.vpc", encode(tmp_path / "calm.mp4", scene.render(2, seed=5)), "-o", tmp_path)
    with opened(browser, tmp_path) as page:
        expect(page.locator("h1")).to_have_text("Nothing unusual was found")


def test_the_paper_presets_show_each_object(browser, paper, tmp_path):
    run("score", paper / "paper.vpc", paper / "van.mp4", "--boxes", paper, "-o", tmp_path)
    with opened(browser, tmp_path) as page:
        expect(page.locator("#objects tbody td")).to_have_count(3)
        expect(page.locator("#levels dt")).to_have_text(["spatial", "temporal", "highlevel", "camera"])


def test_odd_names_stay_text_and_the_learn_command_works(browser, demo, van, tmp_path):
    names = ["=1+1.mp4", 'a/it\'s "x" <img src=x onerror=alert(1)> $(id) 摄像头;.mp4', "a/cam.mp4", "b/cam.mp4"]
    names.append("<!--<script></script>.mp4")
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(van, tmp_path / name)
    shutil.copy(demo / "demo.vpc", tmp_path / "my model.vpc")
    run("score", "my model.vpc", *names, "-o", "out", cwd=tmp_path)

    assert [event["video"] for event in events_in(tmp_path / "out")] == names
    for table in ("scores.csv", "events.csv"):
        with (tmp_path / "out" / table).open(encoding="utf-8", newline="") as file:
            assert {row["video"] for row in csv.DictReader(file)} == {"./=1+1.mp4", *names[1:]}
    assert len(list((tmp_path / "out" / MEDIA).glob("*.mp4"))) == len(names)
    with opened(browser, tmp_path / "out") as page:
        expect(page.locator("#events small:first-of-type")).to_have_text(names)
        page.locator("#events a").nth(1).click()
        expect(page.locator("#where")).to_contain_text(names[1])
        command = page.locator("#learn").text_content()
    id = events_in(tmp_path / "out")[1]["id"]
    assert shlex.join(["learn", str(tmp_path / "my model.vpc"), "--event", id]) in command
    # In a shell in which no environment is active.
    subprocess.run(command, shell=True, check=True, env=os.environ | {"PATH": "/nowhere"})
    assert vpc.load(tmp_path / "my model.vpc").score(van).events == []


def test_replaced_normal_footage_is_not_shown_as_evidence(model, van, tmp_path):
    model.state = replace(model.state, sources=[replace(model.state.sources[0], path=str(van))])
    model.save(tmp_path / "m.vpc")
    run("score", tmp_path / "m.vpc", van, "-o", tmp_path)
    assert sorted(path.name for path in (tmp_path / MEDIA).glob("*.jpg")) == [
        "1-heat.jpg",
        "1-region.jpg",
        "1-thumb.jpg",
    ]


def test_events_beyond_the_illustrated_ones_are_listed_and_say_so(browser, demo, incidents, tmp_path, monkeypatch):
    monkeypatch.setattr("videopatchcore.results.run.MOST_ILLUSTRATED", 1)
    write_results(vpc.load(demo / "demo.vpc").plan(incidents), Output(tmp_path, demo / "demo.vpc"))
    assert [path.name for path in (tmp_path / MEDIA).glob("*.mp4")] == ["1.mp4"]
    with opened(browser, tmp_path) as page:
        page.locator("#events a").nth(1).click()
        expect(page.locator("#meaning")).to_contain_text("Only the highest events have a clip")
        expect(page.locator("#nearest")).not_to_contain_text("no longer there")


def test_ten_hours_and_a_thousand_events(browser, model, results, tmp_path):
    summary, names = Summary(), list(model.state.banks)
    for first in range(0, 900_000, 7):
        frames = np.arange(first, first + 7)
        score = np.full(7, 9.0 if first == 450_002 else 0.3)
        summary.add(vpc.Scores("night.mp4", frames, frames / 25, score, dict.fromkeys(names, score), {}))
    for number in range(1000):
        times = {"start_s": 36.0 * number, "end_s": 36.0 * number + 3, "peak_s": 36.0 * number}
        times["times"] = Times(times["start_s"], times["peak_s"], times["end_s"])
        summary.add(replace(results.events[0], video="night.mp4", peak_score=9 if number == 500 else 2, **times))
    (tmp_path / MEDIA).mkdir()
    write_page(tmp_path, summary, model.state, 1, lambda event: "vpc learn")
    assert (tmp_path / "report.html").stat().st_size < 10e6
    with opened(browser, tmp_path) as page:
        page.locator("#events a").last.click()
        expect(page.locator("#headline")).to_contain_text("1000. ")
        page.locator("#videos canvas").click()
        expect(page.locator("#where")).to_contain_text("5:00:00.0")
