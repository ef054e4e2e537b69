"""What the page's server refuses."""

import json
import shutil
from contextlib import closing, contextmanager

import pytest

from videopatchcore import UsageError, VpcError
from videopatchcore.results.store import EventStore
from videopatchcore.web.access import Access
from videopatchcore.web.server import Server

from .conftest import BACKEND, run
from .pages import made_up
from .peers import ask, fetch

TOKEN = "0123456789abcdef"
EVENT = f"api/events/{0:012x}"


@pytest.fixture
def store(tmp_path):
    (tmp_path / "kept").mkdir()
    with closing(EventStore(tmp_path / "kept")) as store:
        store.put(made_up(0))
        yield store


@contextmanager
def serving(store, public_url=None):
    with closing(Server(Access.of("0", public_url))) as server:
        server.start(store, BACKEND)
        yield f"http://127.0.0.1:{server.port}/"


@pytest.mark.parametrize("address", [("0.0.0.0:8080",), ("[::]:80",), ("nas:80",), ("80", "https://example.org")])
def test_any_address_but_loopback_needs_a_token(address, monkeypatch):
    assert Access.of("8080").host == "127.0.0.1" and Access.of("[::1]:80").host == "::1"
    for token in ("", "short"):
        monkeypatch.setenv("VPC_WEB_TOKEN", token)
        with pytest.raises(UsageError, match="needs a token"):
            Access.of(*address)
    monkeypatch.setenv("VPC_WEB_TOKEN", TOKEN)
    assert TOKEN not in repr(Access.of(*address))


def test_without_the_token_only_the_login_answers(store, monkeypatch):
    monkeypatch.setenv("VPC_WEB_TOKEN", TOKEN)
    with serving(store, "https://cameras.example.org/vpc") as url:
        for path in ("", "api/events", EVENT, "api/cameras", f"media/{0:012x}/thumb", "metrics"):
            for headers in ({}, {"Authorization": "Bearer wrong"}, {"Cookie": "vpc=1"}):
                status, content = fetch(url + path, **headers)
                assert status == 401 and b"gate" not in content.replace(b"navigate", b"")
        assert fetch(f"{url}{EVENT}/verdict", {"verdict": "incident"})[0] == 401
        assert [fetch(f"{url}login", {"token": token})[0] for token in ("", "é", TOKEN)] == [403, 403, 204]
        through_proxy = {"Host": "cameras.example.org", "Origin": "https://cameras.example.org"}
        assert fetch(url + EVENT, Authorization=f"Bearer {TOKEN}", **through_proxy)[0] == 200


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "attacker.example"}, 421),
        ({"Host": "localhost.attacker.example"}, 421),
        ({"Origin": "https://attacker.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ],
)
def test_other_sites_and_foreign_host_names_are_refused(store, headers, status):
    with serving(store) as url:
        assert fetch(url + EVENT, **headers)[0] == status
        assert fetch(f"{url}{EVENT}/verdict", {"verdict": "incident"}, **headers)[0] == status
        assert ask(url + EVENT)["verdict"] is None
        assert fetch(url, Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="document")[0] == 200


def test_requests_have_limits_and_wrong_ones_say_why(store):
    with serving(store) as url:
        verdict = f"{url}{EVENT}/verdict"
        assert fetch(verdict, {"verdict": "incident"}, Content_Type="text/plain")[0] == 415
        assert fetch(verdict, b" " * 65_537)[0] == 413
        assert fetch(f"{url}api/events?since={'1' * 2000}")[0] == 414
        assert [fetch(verdict, body)[0] for body in (b"{", [], {"verdict": "odd"})] == [400] * 3
        assert (
            fetch(f"{url}api/events?since=x")[0] == 400 and ask(f"{url}api/events?since={'9' * 99}")["events"] == []
        )
        assert fetch(verdict, {"verdict": "normal"}) == (
            409,
            b"The model that found this event has no file, so it cannot be taught here.",
        )


def test_only_the_stores_own_pictures_and_clips_are_served(store, tmp_path):
    for name in ("secret.jpg", "kept/own.jpg", "kept/other.jpg", "kept/page.html"):
        (tmp_path / name).write_text(name)
    (tmp_path / "kept/link.jpg").symlink_to(tmp_path / "secret.jpg")
    files = {"thumb": "own.jpg", "heat": "../secret.jpg", "region": "link.jpg", "clip": "page.html"}
    store.put(made_up(0, files=files | {"normal": str(tmp_path / "secret.jpg"), "snapshot": "events.db"}))
    with serving(store) as url:
        assert fetch(f"{url}media/{0:012x}/thumb") == (200, b"kept/own.jpg")
        paths = [f"media/{0:012x}/{kind}" for kind in ("heat", "region", "normal", "clip", "snapshot", "other.jpg")]
        for path in (*paths, "other.jpg", "events.db", "media/..%2f..%2fsecret.jpg/thumb", "../secret.jpg"):
            assert fetch(url + path)[0] == 404
        assert b"clip.html" not in (archive := fetch(f"{url}{EVENT}/download")[1]) and b"heat.jpg" not in archive


def test_a_name_that_is_not_unicode_is_listed(store):
    store.put(made_up(1, camera="caf\udce9"))
    with serving(store) as url:
        assert {event["camera"] for event in ask(f"{url}api/events")["events"]} == {"gate", "caf\udce9"}


def test_a_port_that_is_taken_and_a_folder_without_events_are_named(store, tmp_path):
    with serving(store) as url, pytest.raises(VpcError, match=r"Cannot serve the page on .* already in use\.$"):
        Server(Access.of(url[7:-1]))
    assert "holds no events" in run("review", tmp_path, status=1).stderr


def test_a_camera_fault_and_a_moved_model_cannot_be_taught(demo, tmp_path):
    shutil.copytree(demo / "belt", tmp_path / "belt")
    with closing(EventStore(tmp_path / "belt")) as store, serving(store) as url:
        ids = {event["cause"]: event["id"] for event in ask(f"{url}api/events")["events"]}
        status, reason = fetch(f"{url}api/events/{ids['frozen']}/lesson", {})
        assert status == 409 and b"no lesson makes that normal" in reason
        store.database.run("UPDATE events SET model = ?", json.dumps(str(tmp_path / "gone.vpc")))
        status, reason = fetch(f"{url}api/events/{ids['direction']}/verdict", {"verdict": "normal"})
        assert status == 409 and b"gone.vpc" in reason
