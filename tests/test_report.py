"""The page as a file, without a server."""

import csv
import os
import shlex
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import videopatchcore as vpc
from videopatchcore.demo import scene
from videopatchcore.results.folder import MEDIA
from videopatchcore.results.overview import overview_of
from videopatchcore.results.page import render_page
from videopatchcore.results.run import Output, write_results
from videopatchcore.results.summary import Summary
from videopatchcore.video.writing import video_writer

from . import staging
from .conftest import decode, encode, events_in, run
from .pages import MARKUP, made_up, opened

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.slow

AXIS = 30  # the pixels on a timeline's left


def timeline(page, number=0):
    page.get_by_role("link", name="Timelines").click()
    page.locator("#videos .video").nth(number).scroll_into_view_if_needed()
    return page.locator("#videos .video").nth(number).locator("canvas")


def at(canvas, share):
    return {"x": AXIS + (canvas.bounding_box()["width"] - AXIS) * share, "y": 40}


def write_page(folder, events, run=None):
    data = {"run": run, "events": [event.shown() for event in events], "learn": "vpc learn", "review": "vpc review"}
    (folder / "report.html").write_text(render_page(data), "utf-8")


def test_a_moved_report_plays_the_event_that_is_clicked_and_back_returns(browser, demo, tmp_path):
    folder = shutil.copytree(demo, tmp_path / "moved elsewhere")
    with opened(browser, folder) as page:
        expect(page.locator("#about")).to_contain_text("26 s of footage")
        for event, headline in zip(events_in(demo), ["Unfamiliar sight", "Unusual speed"], strict=True):
            canvas = timeline(page)
            canvas.click(position=at(canvas, event["peak_s"] / 26))
            expect(page.locator("#headline")).to_have_text(headline)
            expect(page.locator("#reasons dt").first).to_have_text(headline)
            assert page.url.endswith(f"#event-{event['id']}")
            page.wait_for_function("() => document.querySelector('#clip video').currentTime > 0.3")
            # A speed does not show in a still.
            kind, size = ("video", "videoWidth") if event["cause"] == "motion" else ("img", "naturalWidth")
            for host in ("region", "normal"):
                page.wait_for_function(f"() => document.querySelector('#{host} {kind}').{size} > 100")
            expect(page.locator("#nearest")).to_contain_text("demo-normal.mp4 at 0:")
            page.go_back()
            expect(canvas).to_be_visible()


def test_a_timeline_has_a_readout_can_be_dragged_keeps_its_zoom_and_follows_the_theme(browser, demo):
    with opened(browser, demo) as page:
        canvas, readout = page.locator("#own-timeline canvas"), page.locator("#own-timeline output")
        van, runner = events_in(demo)
        canvas.hover(position=at(canvas, van["peak_s"] / 26))
        expect(readout).to_contain_text("mostly unfamiliar sight")
        assert 1 < float(readout.text_content().split("score ")[1].split(",")[0]) < van["peak_score"] + 0.1

        def time_at(share):
            canvas.hover(position=at(canvas, share))
            return float(readout.text_content()[2:6])

        page.locator("#own-timeline").get_by_label("Zoom in").click()
        assert time_at(0.9) - time_at(0.1) == pytest.approx(0.8 * 26 / 3, abs=0.3)
        before = time_at(0.2)
        page.mouse.down()
        canvas.hover(position=at(canvas, 0.8))
        page.mouse.up()
        assert time_at(0.8) == pytest.approx(before, abs=0.2) and before <= runner["end_s"]
        canvas.click(position=at(canvas, 0.95))
        assert time_at(0.9) - time_at(0.1) == pytest.approx(0.8 * 26 / 3, abs=0.3)

        corner = """() => {
            const pen = new OffscreenCanvas(41, 2).getContext('2d');
            pen.drawImage(ownTimeline.canvas, 0, 0);
            return pen.getImageData(40, 1, 1, 1).data[2];
        }"""
        assert page.evaluate(corner) > 180
        page.emulate_media(color_scheme="dark")
        page.wait_for_function(f"() => ({corner})() < 80")


def test_an_unrecorded_hour_is_no_footage_and_the_peaks_keep_their_times(browser, demo, incidents, tmp_path):
    pictures = decode(incidents)[::2]
    with video_writer(tmp_path / "a.mp4", scene.SIZE, 12.5, "high") as write:
        for start_s, part in ((0, pictures), (3626, pictures[125:])):
            for number, picture in enumerate(part):
                write(picture, start_s + number / 12.5)
    run("score", demo / "demo.vpc", tmp_path / "a.mp4", "-o", tmp_path)
    with opened(browser, tmp_path) as page:
        expect(page.locator("#about")).to_contain_text("42 s of footage")
        expect(page.locator("#unseen summary")).to_have_text(
            "Not everything was seen: 1 stretch was damaged or not recorded"
        )
        hole_s = 0.1 * 42  # the room that it gets
        for event in events_in(tmp_path):
            canvas, place_s = timeline(page), event["peak_s"] - (3600 - hole_s) * (event["peak_s"] > 26)
            canvas.click(position=at(canvas, place_s / (42 + hole_s)))
            page.wait_for_url(f"**#event-{event['id']}")


def test_order_filters_and_keys_keep_the_row_and_its_clip_in_view(browser, tmp_path):
    write_page(tmp_path, [made_up(number) for number in range(300)])
    with opened(browser, tmp_path) as page:
        expect(page.locator("#where")).to_contain_text("2027-01-03 01:50:00")
        for _ in range(11):
            page.keyboard.press("ArrowDown")
        expect(page.locator("#where")).to_contain_text("2027-01-03 00:00:00")
        for part in ("[aria-selected=true]", "#clip"):
            expect(page.locator(part)).to_be_in_viewport(ratio=0.98)
        steps = [("Camera", "gate", 150), ("Cause", "motion", 50), ("Zone", "door", 10), ("Date", "2027-01-02", 5)]
        for name, value, count in steps:
            page.get_by_label(name, exact=True).select_option(value)
            expect(page.locator("#count")).to_have_text(f"{count} of 300 events")
        page.get_by_label("Order", exact=True).select_option("score")
        expect(page.locator("#rows em")).to_have_text(["10.0", "9.0", "8.0", "7.0", "6.0"])
        page.get_by_label("Verdict", exact=True).select_option("incident")
        expect(page.locator("#nothing")).to_have_text("No event matches these filters.")


def test_a_phone_shows_the_row_that_is_tapped_with_its_clip(browser, tmp_path):
    names = [f"{'a very long name ' * 6}{end}" for end in ("north", "south")]
    write_page(tmp_path, [made_up(number, camera=names[number % 2]) for number in range(30)])
    with opened(browser, tmp_path, 390, has_touch=True) as page:
        for row in (0, 1):
            expect(page.locator("#rows .name > :last-child").nth(row)).to_be_in_viewport(ratio=0.98)
        page.locator("#rows .row").nth(11).tap()
        for part in ("[aria-selected=true]", "#clip"):
            expect(page.locator(part)).to_be_in_viewport(ratio=0.98)
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert min(each.bounding_box()["height"] for each in page.locator("button:visible").all()) >= 44
        page.go_back()
        expect(page.locator("#filters")).to_be_visible()


def test_an_event_can_be_opened_from_the_video_that_it_runs_on_into(browser, demo, incidents, tmp_path):
    pictures = decode(incidents)
    parts = [encode(tmp_path / f"{first}.mp4", pictures[first : first + 200]) for first in (0, 200, 400)]
    run("score", demo / "demo.vpc", *parts, "--join", "-o", tmp_path)
    with opened(browser, tmp_path) as page:
        expect(page.locator("#headline")).to_have_text("Unusual speed")
        timeline(page, 1).focus()
        for key in ("ArrowRight", "+", "Enter"):
            page.keyboard.press(key)
        expect(page.locator("#headline")).to_have_text("Unfamiliar sight")


def test_nothing_found_and_nothing_scored_are_said_plainly(browser, demo, tmp_path):
    run("score", demo / "demo.vpc", encode(tmp_path / "calm.mp4", scene.render(2, seed=5)), "-o", tmp_path)
    with opened(browser, tmp_path) as page:
        expect(page.locator("h1")).to_have_text("Nothing unusual was found")
        expect(page.locator("#videos canvas")).to_be_visible()
    run("score", demo / "demo.vpc", "gone.mp4", "-o", tmp_path, status=1)
    with opened(browser, tmp_path) as page:
        expect(page).to_have_title("Nothing could be scored · videopatchcore")
        expect(page.locator("#unseen summary")).to_have_text("Not everything was seen: 1 input failed")


def test_a_long_event_says_that_its_clip_is_cut_and_missing_files_are_named(browser, demo, tmp_path):
    video = encode(tmp_path / "a.mp4", staging.staged(22, staging.van((1, 120), (21, 120))), fps=staging.FPS)
    run("score", demo / "demo.vpc", video, "-o", tmp_path)
    with opened(browser, tmp_path) as page:
        expect(page.locator("#meaning")).to_contain_text(" s of its 2")
    shutil.rmtree(tmp_path / MEDIA)
    with opened(browser, tmp_path, quiet=False) as page:
        expect(page.locator("#heat")).to_contain_text("Cannot show report-media/")
        expect(page.locator("img")).to_have_count(0)


def test_the_paper_presets_show_each_object(browser, paper, tmp_path):
    run("score", paper / "paper.vpc", paper / "van.mp4", "--boxes", paper, "-o", tmp_path)
    with opened(browser, tmp_path) as page:
        expect(page.locator("#objects tbody td")).to_have_count(3)
        expect(page.locator("#reasons dt").first).to_have_text(page.locator("#headline").text_content())


def test_odd_names_stay_text_and_the_learn_command_works(browser, demo, van, tmp_path):
    names = ["=1+1.mp4", f"a/{MARKUP}.mp4", "a/cam.mp4", "b/cam.mp4", "<!--<script></script>.mp4"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(van, tmp_path / name)
    shutil.copy(demo / "demo.vpc", tmp_path / "my model.vpc")
    run("score", "my model.vpc", *names, "-o", "out", cwd=tmp_path)

    assert [event["video"] for event in events_in(tmp_path / "out")] == names
    for table in ("scores.csv", "events.csv"):
        with (tmp_path / "out" / table).open(encoding="utf-8", newline="") as file:
            assert {row["video"] for row in csv.DictReader(file)} == {"./=1+1.mp4", *names[1:]}
    with opened(browser, tmp_path / "out") as page:
        expect(page.locator("#rows .name")).to_have_text(names)
        expect(page.locator("#rows img")).to_have_count(len(names))
        page.locator("#rows .row").nth(1).click()
        expect(page.locator("#where")).to_contain_text(names[1])
        command = page.locator("#learn").text_content()
        assert shlex.split(command)[-2:] == ["--event", events_in(tmp_path / "out")[1]["id"]]
        # In a shell in which no environment is active.
        subprocess.run(command, shell=True, check=True, env=os.environ | {"PATH": "/nowhere"})

        run("score", "my model.vpc", names[1], "-o", "out", cwd=tmp_path)
        page.reload()
        expect(page.locator("h1")).to_have_text("Nothing unusual was found")
        expect(page.locator("#standing")).to_contain_text(
            "Normal: the model has learned this. It is from an earlier run"
        )
        page.goto(page.url.replace("#event-", "#event-9"))
        expect(page.locator("#nothing")).to_contain_text("That event is gone")


def test_replaced_normal_footage_is_not_shown_as_evidence(model, van, tmp_path):
    model.state = replace(model.state, sources=[replace(model.state.sources[0], path=str(van))])
    model.save(tmp_path / "m.vpc")
    run("score", tmp_path / "m.vpc", van, "-o", tmp_path)
    assert sorted(path.name[13:] for path in (tmp_path / MEDIA).glob("*.jpg")) == [
        "heat.jpg",
        "region.jpg",
        "thumb.jpg",
    ]


def test_events_beyond_the_illustrated_ones_are_listed_and_say_so(browser, demo, incidents, tmp_path, monkeypatch):
    monkeypatch.setattr("videopatchcore.results.illustrated.MOST_ILLUSTRATED", 1)
    write_results(vpc.load(demo / "demo.vpc").plan(incidents), Output(tmp_path, demo / "demo.vpc"))
    assert len(list((tmp_path / MEDIA).glob("*-thumb.jpg"))) == 1
    with opened(browser, tmp_path) as page:
        page.locator("#rows .row").nth(1).click()
        expect(page.locator("#clip")).to_contain_text("Only the highest events")
        expect(page.locator("#normal")).not_to_contain_text("no longer there")


def test_one_moment_shows_in_ten_hours(browser, model, van, tmp_path):
    summary, frames = Summary(), np.arange(900_000)
    score = np.where(frames == 450_002, 9.0, 0.3)
    summary.add(vpc.Scores(str(van), frames, frames / 25, score, dict.fromkeys(model.state.names, score), {}))
    events = [made_up(number) for number in range(1000)]
    for number, event in enumerate(events):
        event.summary.update(video=str(van), start=None, start_s=36 * number, end_s=36 * number + 3)
        event.summary["peak_score"] = 9 if number == 500 else 2
    write_page(tmp_path, events, overview_of(summary, model.plan(van)))
    assert (tmp_path / "report.html").stat().st_size < 10e6
    with opened(browser, tmp_path) as page:
        page.locator("#rows .row").nth(3).click()
        canvas = timeline(page)
        expect(page.locator("#videos h3")).to_contain_text("highest score 9.00")
        canvas.click(position=at(canvas, 0.5))
        expect(page.locator("#where")).to_contain_text("5:00:00.0")
