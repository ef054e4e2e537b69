"""The page with its server, in a browser."""

import json
import shutil
import signal
import time
import zipfile
from contextlib import closing

import pytest

import videopatchcore as vpc
from videopatchcore.results.store import EventStore

from .conftest import encode, run
from .pages import MARKUP, made_up, opened
from .peers import Watching, ask, eventually, fetch, free_port, reviewing
from .staging import FPS, runner, staged
from .staging import van as driving

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.slow


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_a_live_event_is_taught_with_a_tap_and_that_is_undone(browser, server, demo, tmp_path):
    path, port = shutil.copy(demo / "demo.vpc", tmp_path), free_port()
    video = encode(tmp_path / "loop.mp4", staged(16, driving((3, -60), (8, 200)), runner(11)), fps=FPS)
    (tmp_path / "cameras.toml").write_text(
        f"web = {port}\n[cameras.{json.dumps(MARKUP)}]\nmodel = 'demo.vpc'\nsource = '{server.url()}'\n"
    )

    def one_pass(watch):
        """The causes of its events."""
        count = len(watch.messages("event_end"))
        server.publish(video, loops=0)
        watch.expect("online")
        watch.expect("offline")
        return [message["cause"] for message in watch.messages("event_end")[count:]]

    with (
        Watching(tmp_path / "cameras.toml") as watch,
        opened(browser, watch.expect("page")["url"], 390, quiet=False) as page,
    ):
        expect(page.locator(".camera h2")).to_have_text(MARKUP)
        assert one_pass(watch) == ["appearance", "motion"]
        page.wait_for_function("() => document.querySelector('.camera img').naturalWidth == 480")
        page.get_by_role("link", name="Events", exact=True).click()
        page.get_by_role("option", name="Unfamiliar sight").last.click()
        page.wait_for_function("() => document.querySelector('#clip video')?.currentTime > 0.3")
        press(page, "Normal")
        expect(page.locator("#lesson-text")).to_contain_text("It removes no other event.")
        press(page, "Teach")
        watch.expect("model_reloaded")
        assert one_pass(watch) == ["motion"]
        assert "s3cret" not in page.content() + str(fetch(f"http://127.0.0.1:{port}/api/cameras"))

        watch.stop(signal.SIGKILL)
        expect(page.locator("#trouble")).to_contain_text("does not answer")
        with Watching(tmp_path / "cameras.toml") as again:
            expect(page.locator("#trouble")).to_be_hidden()
            page.reload()
            expect(page.locator("#standing")).to_contain_text("the model has learned this")
            press(page, "Undo")
            again.expect("model_reloaded")
            assert one_pass(again) == ["appearance", "motion"] and vpc.load(path).state.lessons == []
            expect(page).to_have_title("5 events · videopatchcore")
    assert not any(b"s3cret" in file.read_bytes() for file in (tmp_path / "cameras-events").glob("events.db*"))


def test_zones_and_ignored_regions_are_drawn_and_take_effect_at_once(browser, server, demo, tmp_path):
    video = encode(tmp_path / "loop.mp4", staged(10, driving((3, 90), (7, 110))), fps=FPS)
    arguments = demo / "demo.vpc", server.url(), "--web", 0, "--recordings", tmp_path / "kept"
    server.publish(video)
    with Watching(*arguments) as watch, opened(browser, watch.expect("page")["url"] + "#cameras") as page:
        expect(page.locator(".camera img")).to_be_visible()
        picture = page.locator(".camera svg")

        def spot(x, y):
            return {"x": x * picture.bounding_box()["width"], "y": y * picture.bounding_box()["height"]}

        press(page, "Draw a zone")
        for corner in ((0.02, 0.4), (0.6, 0.98), (0.02, 0.98)):
            picture.click(position=spot(*corner))
        page.get_by_label("Name").fill(MARKUP)
        press(page, "Save")
        press(page, "Ignore a region")
        picture.hover(position=spot(0.02, 0.55))
        page.mouse.down()
        picture.hover(position=spot(0.45, 0.98))
        page.mouse.up()
        press(page, "Save")
        expect(page.locator(".areas .name")).to_have_text([MARKUP, "Ignored"])
        watch.expect("event_end", zones=[MARKUP], held_back="ignored")
        page.close()
        assert watch.stop() == 0
    with Watching(*arguments) as watch:
        (camera,) = ask(watch.expect("page")["url"] + "api/cameras")
        assert [area["kind"] for area in camera["areas"]] == ["zone", "ignore"]


def test_verdicts_on_results_outlast_scoring_again(browser, demo, van, incidents, tmp_path):
    path, twin = shutil.copy(demo / "demo.vpc", tmp_path), shutil.copy(van, tmp_path / "twin.mp4")
    run("score", path, incidents, twin, "-o", out := tmp_path / "out")
    with reviewing(out) as url, opened(browser, url) as page:
        expect(page.locator("#headline")).to_have_text("Unusual speed")
        page.keyboard.press("i")
        with page.expect_download() as download:
            page.get_by_role("link", name="Download").click()
        assert {"event.json", "clip.mp4", "heat.jpg"} < set(zipfile.ZipFile(download.value.path()).namelist())

        page.get_by_role("option", name="Unfamiliar sight").filter(has_text="demo-incidents").click()
        press(page, "Normal")
        expect(page.locator("#lesson-text")).to_contain_text("It also removes 1 other event.")
        expect(page.locator("#lesson-others .name")).to_contain_text("twin.mp4")
        press(page, "Teach")
        expect(page.locator("#rows .tag")).to_have_text(["Incident", "Normal", "Normal"])

        run("score", path, twin, "-o", out)
        expect(page.locator("h1")).to_have_text("Nothing unusual was found")
        expect(page.locator("#rows .tag")).to_have_text(["Incident", "Normal"])
        page.get_by_label("Verdict", exact=True).select_option("incident")
        expect(page.locator("#standing")).to_contain_text("from an earlier run")
        page.wait_for_function("() => document.querySelector('#clip video')?.currentTime > 0.3")

        run("forget", path, 2)
        page.get_by_label("Verdict", exact=True).select_option("none")
        expect(page.locator("#headline")).to_have_text("Unfamiliar sight")


def test_twenty_thousand_events_behind_a_token(browser, tmp_path, monkeypatch):
    with closing(EventStore(tmp_path)) as store, store.database.transaction():
        for number in range(20_000):
            store.put(made_up(number))
    monkeypatch.setenv("VPC_WEB_TOKEN", "a long enough token")
    with reviewing(tmp_path) as url, opened(browser, f"{url}#event-{17:012x}", quiet=False) as page:
        for token in ("wrong", "a long enough token"):
            time.sleep(0.2)
            page.get_by_label("Token").fill(token)
            press(page, "Open")
        expect(page.locator("#where")).to_contain_text("yard · 2027-01-01 02:50:00")
        expect(page.locator("[aria-selected=true]")).to_be_in_viewport()
        press(page, "Dismiss")
        expect(page.locator("#count")).to_have_text("20,000 events, 19,999 to review")
        assert page.locator("#rows .row").count() < 30
        with closing(EventStore(tmp_path)) as store:
            assert store.remove_oldest(spared="")
        eventually(lambda: page.title().startswith("19,999 events"))


def test_a_settled_event_does_not_read_as_all_clear(browser, tmp_path):
    with closing(EventStore(tmp_path)) as store:
        store.put(made_up(1, summary=made_up(1).summary | {"settled": True}))
    with reviewing(tmp_path) as url, opened(browser, f"{url}#event-{1:012x}") as page:
        expect(page.locator("#rows .row")).to_contain_text("Stayed")
        expect(page.get_by_text("It was still there when the event ended")).to_be_visible()
