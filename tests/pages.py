"""The review page in a browser, and stores to show in it."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from videopatchcore.results.store import Stored

MARKUP = 'it\'s "x" <img src=x onerror=alert(1)> $(id) 摄像头;'


@contextmanager
def opened(browser, url, width=1280, height=800, *, quiet=True, **options):
    """The page, which must keep the console clean and ask for nothing from elsewhere."""
    url = url if isinstance(url, str) else (url / "report.html").as_uri()
    page = browser.new_page(viewport={"width": width, "height": height}, **options)
    noise, requests = [], []
    page.on("console", lambda message: quiet and noise.append(message.text))
    page.on("pageerror", lambda error: noise.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(url)
    yield page
    page.close()
    assert not noise, noise
    assert [each for each in requests if not each.startswith((url.rpartition("/")[0], "data:"))] == []


def made_up(number, **changes):
    """One of a watch's events, without files. They are ten minutes apart, on two cameras."""
    start = (datetime(2027, 1, 1, tzinfo=UTC) + timedelta(minutes=10 * number)).isoformat(timespec="milliseconds")
    summary = {
        **{"video": None, "start": start, "start_s": 0, "end_s": 3, "lasts_s": 3, "settled": False},
        **{"peak_score": 1 + number * 37 % 100 / 10, "cause": ("motion", "appearance", "lingering")[number % 3]},
        "zones": ["door"] * (number % 5 == 0),
    }
    details = {"peak_s": 1, "reasons": {summary["cause"]: 1}, "objects": [], "nearest": None, "clip_s": None}
    fields = {"id": f"{number:012x}", "origin": "watch", "camera": ("gate", "yard")[number % 2], "model": None}
    return Stored(**fields | {"state": "ended", "summary": summary, "details": details} | changes)
