"""The page with a full store, and what it costs the cameras."""

import shutil
import time
from contextlib import closing, contextmanager

import psutil
from playwright.sync_api import sync_playwright

from tests.pages import made_up
from tests.peers import RtspServer, Watching, ask
from videopatchcore.results.store import EventStore

from .measuring import timed, vpc
from .rival import SCENES, sixteen_to_nine

EVENTS = 20_000
CAMERAS = 4
WATCHED_S = 20


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        path, options = shutil.which("chromium"), ["--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=path, args=options)


def page(footage, scratch):
    normal, source = (footage / name for name in SCENES["busy"])
    vpc("fit", sixteen_to_nine(normal, scratch / "normal.mp4", 360), "-o", scratch / "m.vpc")
    video = sixteen_to_nine(source, scratch / "live.mp4", 360, "-g", "50", "-bf", "0")
    with closing(EventStore(scratch)) as store, store.database.transaction():
        for number in range(EVENTS):
            store.put(made_up(number))
    yield "Measure", "Result"
    with RtspServer(scratch) as server, chromium() as browser:
        urls = [server.url(f"cam{number}") for number in range(CAMERAS)]
        with Watching(scratch / "m.vpc", *urls, "--web", 0, "--recordings", scratch) as watch:
            url, tab = watch.expect("page")["url"], browser.new_page()
            yield from _times(tab, url, "the cameras offline")
            tab.goto("about:blank")
            for number in range(CAMERAS):
                server.publish(video, f"cam{number}")
            for _ in range(CAMERAS):
                watch.expect("online")
            time.sleep(5)
            yield "Frames dropped, and the watch's cores, without a page", _cost(watch, url)
            tab.goto(f"{url}#cameras")
            yield "The same with the cameras' pictures open", _cost(watch, url)
            yield from _times(tab, url, "the cameras running")


def _times(tab, url, condition):
    def load():
        tab.goto("about:blank")
        tab.goto(f"{url}#events")
        tab.wait_for_function("() => document.querySelector('#rows .row')")

    def narrow():
        tab.select_option("[name=cause]", "lingering")
        tab.wait_for_function("() => document.querySelector('#count').textContent.includes(' of ')")

    opening_s, narrowing_s = zip(*[(timed(load)[0], timed(narrow)[0]) for _ in range(5)], strict=True)
    yield (
        f"Opening, and a filter, with {condition}",
        f"{sorted(opening_s)[2]:.2f} s, {sorted(narrowing_s)[2]:.2f} s",
    )


def _cost(watch, url):
    def dropped():
        return sum(camera["dropped_frames"] for camera in ask(f"{url}api/cameras"))

    before, process = dropped(), psutil.Process(watch.process.pid)
    cores = process.cpu_percent(WATCHED_S) / 100
    return f"{dropped() - before}, {cores:.2f}"
