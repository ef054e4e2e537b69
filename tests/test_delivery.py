"""Alerts on their way to a webhook, a broker and a phone."""

import itertools
import json
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager

import hypothesis.strategies as st
import pytest
from hypothesis import given

import videopatchcore as vpc
from videopatchcore.live.delivery import courier
from videopatchcore.live.delivery.alerts import Alerts
from videopatchcore.live.delivery.cooldown import CoolDown
from videopatchcore.live.delivery.courier import Courier
from videopatchcore.live.delivery.mqtt import Mqtt
from videopatchcore.live.delivery.notify import Notify
from videopatchcore.live.delivery.webhook import Webhook
from videopatchcore.live.messages import message
from videopatchcore.results.database import Database

from .conftest import decode, encode, need
from .peers import PASSWORD, Watching, eventually, fetch, free_port, receiver
from .staging import FPS, staged
from .staging import van as driving


def event(id, kind="event_start", **fields):
    usual = {"camera": "gate", "start": "2020-01-02T09:14:03.120+01:00", "cause": "motion", "peak_score": 2}
    return message(kind, id=id, **usual | fields)


@contextmanager
def delivering(destination, folder, cooldown_s=0, errors=None):
    report = (errors if errors is not None else []).append
    with closing(Database(folder)) as database, Courier(destination, "key", database, ["gate"], report) as running:
        yield Alerts([running], cooldown_s)


def sent(requests):
    return [json.loads(request.body) for request in requests if request.status < 300]


@given(st.lists(st.tuples(st.floats(0, 50), st.booleans()), max_size=30))
def test_the_cool_down_delays_by_one_turn_at_most_and_turns_stay_apart(steps):
    cooldown, now, turns = CoolDown(30), 0, []
    for number, (pause_s, stays_open) in enumerate(steps):
        now += pause_s
        turns.append(due := cooldown.begin("gate", "event", str(number), now))
        assert now <= due <= now + 30 + 1e-9
        if not stays_open:
            assert cooldown.end("gate", "event", str(number)) == due
    assert turns == sorted(turns)
    if not any(stays_open for _, stays_open in steps):
        assert all(b - a == 0 or b - a >= 30 - 1e-9 for a, b in itertools.pairwise(turns))


def test_a_separate_event_in_the_cool_down_comes_late_and_a_flapping_connection_not_at_all(tmp_path):
    flaps = [message(kind, camera="gate") for kind in ("offline", "online") * 2]
    events = [event(id, kind) for id in "ab" for kind in ("event_start", "event_end")]
    with receiver() as (host, requests), delivering(Webhook(f"http://{host}"), tmp_path, 1.5) as alerts:
        started = time.monotonic()
        for item in (*events, *flaps):
            alerts.add(item)
        eventually(lambda: len(requests) == 6)
    assert sent(requests) == [*events[:2], *flaps[:2], *events[2:]] and requests[4].at - started >= 1.5


def test_what_is_held_back_is_delivered_only_once_it_is_released(tmp_path):
    held = [
        event(id, kind, held_back="zone")
        for id, kind in [("a", "event_start"), ("a", "event_end"), ("b", "event_start")]
    ]
    with receiver() as (host, requests), delivering(Webhook(f"http://{host}"), tmp_path) as alerts:
        for item in (*held, event("b", "event_update"), event("b", "event_update"), event("b", "event_end")):
            alerts.add(item)
    assert [(item["id"], item["type"]) for item in sent(requests)] == [("b", "event_start"), ("b", "event_end")]


def test_a_webhook_gets_our_own_agent_and_the_wait_that_it_asks_for(model, van):
    with receiver(lambda number: (204, {}) if number else (429, {"Retry-After": "2"})) as (host, requests):
        told = []
        for item in model.watch(van, webhook=f"http://me:pw@{host}/hook"):
            if item["type"] == "event_start":
                eventually(lambda: sent(requests))
            told += [item] * ("id" in item)
    assert sent(requests) == told and requests[1].at - requests[0].at >= 2
    assert requests[0].headers["User-Agent"] == f"videopatchcore/{vpc.__version__}"
    assert requests[0].headers["Authorization"] == "Basic bWU6cHc="


def test_alerts_wait_across_a_restart_for_a_day_and_one_that_is_refused_blocks_no_other(tmp_path, monkeypatch):
    errors, status = [], 503
    with receiver(lambda number: (status, {})) as (host, requests):
        with delivering(Webhook(f"http://{host}/{PASSWORD}"), tmp_path, errors=errors) as alerts:
            for id in "abc":
                alerts.add(event(id))
        with closing(Database(tmp_path)) as database:
            database.run("UPDATE alerts SET posted = posted - ? WHERE number = 1", courier.OLDEST_S)
    with (
        receiver(lambda number: (200 if number else 400, {})) as (other, requests),
        delivering(Webhook(f"http://{other}"), tmp_path, errors=errors),
    ):
        pass
    assert [item["id"] for item in sent(requests)] == ["c"]
    reasons = [error["reason"].partition("delivered: ")[2] for error in errors]
    assert reasons == [
        "HTTP status 503. It waits for another try.",
        "it has waited for a day. 1 given up.",
        "HTTP status 400. 1 given up.",
    ]
    assert PASSWORD.encode() not in (tmp_path / "events.db").read_bytes()


@pytest.mark.slow
def test_a_dead_webhook_is_reported_and_watching_goes_on(demo, van):
    url = f"http://me:{PASSWORD}@127.0.0.1:{free_port()}/{PASSWORD}"
    with Watching(demo / "demo.vpc", van, "--webhook", url) as watch:
        watch.expect("status")
        assert len(watch.messages("event_end")) == 1
        assert "not delivered: Connection refused" in watch.messages("error")[0]["reason"]


def test_a_phone_gets_a_sentence_a_picture_and_a_link_and_several_events_in_one_alert(tmp_path):
    need("notify")
    (picture := tmp_path / "50% #1.jpg").write_bytes(b"the picture")
    with receiver() as (host, requests):
        with delivering(Notify(f"ntfy://{host}/topic?mode=private", "http://page/"), tmp_path, 60) as alerts:
            alerts.add(event("a", zones=["the door"], snapshot=str(picture)))
            alerts.add(event("a", "event_end"))
            eventually(lambda: requests)
            for item in (event("b"), event("c", cause="frozen"), event("c", "camera_change", cause="frozen")):
                alerts.add(item)
        first, second = (request.text for request in requests)
    assert "gate: Unusual speed" in first and "At 2020-01-02 09:14:03 in the door: Something moves faster" in first
    assert "http://page/#event-a" in first and requests[0].body == b"the picture"
    assert "gate: 2 events" in second and second.count("All movement stopped") == 1
    with pytest.raises(vpc.UsageError, match="does not know that notify URL") as error:
        Notify(f"nonsense://{PASSWORD}", None)
    assert PASSWORD not in str(error.value)


def test_mqtt_keeps_its_topics_and_messages_and_names_its_client(broker, model, van):
    broker.start("allow_zero_length_clientid false")
    received = broker.subscribe()
    messages = list(model.watch(decode(van), fps=25, mqtt=f"{broker.url}/home/vpc"))
    eventually(lambda: len(received) == 2)
    assert [(topic, json.loads(text)) for topic, text in received] == [
        ("home/vpc/arrays", m) for m in messages[1:3]
    ]


@pytest.mark.parametrize("topic", ["a/+/b", "a/#"])
def test_a_wildcard_in_the_topic_is_refused_at_the_start(model, van, topic):
    with pytest.raises(vpc.UsageError, match=r"cannot hold \+ or #"):
        model.watch(van, mqtt=f"mqtt://127.0.0.1/{topic}")


def test_a_topic_that_the_broker_denies_is_an_error_and_a_restart_loses_nothing(broker, tmp_path):
    (tmp_path / "acl").write_text("topic read #\n")
    broker.start(f"acl_file {tmp_path / 'acl'}")
    received, errors = broker.subscribe("videopatchcore/gate"), []
    with delivering(Mqtt(broker.url, ["gate"], errors.append), tmp_path, errors=errors) as alerts:
        alerts.add(event("a"))
        eventually(lambda: any("not delivered: the broker refused" in error["reason"] for error in errors))
        broker.stop()
        alerts.add(event("b"))
        broker.start()
        eventually(lambda: len(received) == 2)
    assert [json.loads(text)["id"] for _, text in received] == ["a", "b"]


def test_a_broker_without_mqtt_5_gets_the_older_kind():
    need("mqtt")
    versions = []

    def old_broker():
        while 4 not in versions:
            peer = listener.accept()[0]
            versions.append(peer.recv(1024).partition(b"MQTT")[2][0])
            peer.sendall(bytes([0x20, 2, 0, versions[-1] != 4]))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=old_broker, daemon=True).start()
        with closing(Mqtt(f"mqtt://127.0.0.1:{listener.getsockname()[1]}", [], print)) as mqtt:
            mqtt.open()
            eventually(lambda: versions == [5, 4])


@pytest.mark.slow
def test_a_late_subscriber_sees_the_state_and_then_that_the_watch_was_killed(broker, server, demo, tmp_path):
    broker.start()
    server.publish(encode(tmp_path / "parked.mp4", staged(20, driving((0, 120), (20, 120))), fps=FPS))
    (tmp_path / "c.toml").write_text(f"[cameras.gate]\nmodel = '{demo / 'demo.vpc'}'\nsource = '{server.url()}'\n")
    with Watching(tmp_path / "c.toml", "--mqtt", broker.url, "--web", 0, "--status", 1) as watch:
        url, start = watch.expect("page")["url"], watch.expect("event_start")
        assert [each["id"] for each in watch.expect("status")["cameras"]["gate"]["open_events"]] == [start["id"]]
        assert fetch(f"{url}healthz") == (200, b"1 of 1 cameras online\n")
        metrics = fetch(f"{url}metrics")[1].decode()
        assert 'vpc_open_events{camera="gate"} 1.0' in metrics and 'vpc_events_total{camera="gate"} 1.0' in metrics

        received = broker.subscribe()
        eventually(lambda: len(dict(received)) >= 7)
        retained = dict(received)
        state = json.loads(retained["videopatchcore/gate/state"])
        assert (state["state"], state["unusual"], state["id"]) == ("online", True, start["id"])
        assert retained["videopatchcore/gate/snapshot"][:2] == b"\xff\xd8"
        configs = [json.loads(text) for topic, text in retained.items() if topic.startswith("homeassistant/")]
        topics = {value for config in configs for name, value in config.items() if name.endswith("_topic")}
        assert (
            len(configs) == 4 and topics < set(retained) and retained[configs[0]["availability_topic"]] == b"online"
        )
        watch.stop(signal.SIGKILL)
    eventually(lambda: dict(received)["videopatchcore/gate/availability"] == b"offline")
    assert "s3cret" not in str(received) + metrics


@pytest.mark.slow
def test_alerts_go_out_and_sigterm_works_although_nobody_reads_stdout(server, demo, tmp_path):
    # Status lines with this name fill the pipe at once.
    (tmp_path / "c.toml").write_text(
        f"[cameras.{'x' * 40_000}]\nmodel = '{demo / 'demo.vpc'}'\nsource = '{server.url()}'\n"
    )
    server.publish(encode(tmp_path / "a.mp4", staged(20, driving((5, 120), (20, 120))), fps=FPS))
    with receiver() as (host, requests):
        command = [sys.executable, "-m", "videopatchcore", "watch", tmp_path / "c.toml", "--status", "0.1"]
        with subprocess.Popen([*command, "--webhook", f"http://{host}"], stdout=subprocess.PIPE) as watch:
            try:
                eventually(lambda: any(item["type"] == "event_start" for item in sent(requests)))
                watch.terminate()
                assert watch.wait(30) == 0
            finally:
                watch.kill()
    assert sent(requests)[-1]["type"] == "event_end"
