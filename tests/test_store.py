"""The event store: its format, its cap, and being killed."""

import json
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

import videopatchcore as vpc
from videopatchcore.live.recordings import Recordings
from videopatchcore.results.store import EventStore

from .conftest import events_in, run
from .pages import made_up
from .peers import eventually

FORMAT_1 = Path(__file__).parent / "stores/format-1.db"


def test_format_1_opens_whole(tmp_path):
    shutil.copy(FORMAT_1, tmp_path / "events.db")
    with closing(EventStore(tmp_path)) as store:
        events = store.all()
        assert [(e.origin, e.summary["cause"], e.verdict) for e in events] == [
            ("score", "appearance", "normal"),
            ("score", "motion", "incident"),
            ("watch", "lingering", None),
        ]
        assert events[0].taught_by == events[0].id and events[2].summary["zones"] == ["drive"]
        assert set(events[2].files) == {"snapshot", "thumb", "evidence", "clip", "heat", "region", "normal"}
        assert store.note("run")["frames"] == 650 and store.note("areas of gate")[0]["name"] == "door"
        assert len(json.loads(store.listed(-1))["events"]) == 3
        waiting = store.database.run("SELECT message FROM alerts ORDER BY number")
        assert [json.loads(text)["type"] for (text,) in waiting] == ["event_start", "event_end"]


def test_a_later_format_and_another_programs_database_are_left_alone(tmp_path):
    path = shutil.copy(FORMAT_1, tmp_path / "events.db")
    for change, message in (
        ("user_version = 2", "upgrade videopatchcore"),
        ("application_id = 0", "is in the way"),
    ):
        with closing(sqlite3.connect(path)) as database:
            database.execute(f"PRAGMA {change}")
        before = path.read_bytes()
        with pytest.raises(vpc.VpcError, match=message):
            EventStore(tmp_path)
        assert path.read_bytes() == before


def test_the_cap_deletes_the_oldest_keeps_incidents_longest_and_touches_nothing_else(tmp_path):
    for name in ("holiday.mp4", "20260101T010203.456Z-of-the-release.mp4"):
        (tmp_path / name).write_bytes(bytes(10_000))

    def add(number, **changes):
        (tmp_path / f"{number}.mp4").write_bytes(bytes(10_000))
        recordings.put(made_up(number, files={"clip": f"{number}.mp4"}, **changes))
        return sorted(path.stem for path in tmp_path.glob("*.mp4"))

    with closing(Recordings(tmp_path, 35_000)) as recordings:
        add(0, verdict="incident")
        assert len(add(1, state="open")) == 4
        assert add(2) == ["0", "1", "2", "holiday"]
        assert add(3, verdict="incident") == ["0", "1", "3", "holiday"]
        assert add(4) == ["1", "3", "4", "holiday"]
        assert [event.id[-1] for event in recordings.store.all()] == ["1", "3", "4"]


def test_it_survives_being_killed_while_it_writes(tmp_path):
    script = """
import itertools, pathlib, sys
from tests.pages import made_up
from videopatchcore.results.store import EventStore
store = EventStore(pathlib.Path(sys.argv[1]))
for number in itertools.count(len(store.all())):
    store.put(made_up(number, state="open"))
    print(number, flush=True)"""
    for _ in range(3):
        command = [sys.executable, "-c", script, tmp_path]
        with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[1]) as writer:
            eventually(writer.stdout.readline)
            time.sleep(0.1)
            writer.kill()
            confirmed = int(writer.stdout.read().split()[-1])
    with closing(EventStore(tmp_path)) as store:
        assert store.database.run("PRAGMA integrity_check")[0][0] == "ok" and len(store.all()) > confirmed
        store.interrupt_open(["gate"])
        assert {(event.camera, event.state) for event in store.all()} == {("gate", "interrupted"), ("yard", "open")}


def test_scoring_again_keeps_verdicts_with_their_files_and_a_watchs_events(demo, model, van, incidents, tmp_path):
    run("score", demo / "demo.vpc", incidents, "-o", tmp_path)
    first, second = (event["id"] for event in events_in(tmp_path))
    list(model.watch(van, recordings=tmp_path))
    with closing(EventStore(tmp_path)) as store:
        store.judge([first], "incident")
        clip = store.file(store.get(first), "clip").read_bytes()
        for video, state in ((incidents, "ended"), (van, "earlier")):
            run("score", demo / "demo.vpc", video, "-o", tmp_path, "--no-report")
            event = store.get(first)
            assert (event.verdict, event.state, store.file(event, "clip").read_bytes()) == ("incident", state, clip)
        assert store.get(second) is None and len(list(tmp_path.glob("*Z-*.mp4"))) == 1
        assert model.learn_event(first, tmp_path).source.event == first
