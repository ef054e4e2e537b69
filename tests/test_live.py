import contextlib
import shutil
import signal
import subprocess
import threading
import time
from pathlib import Path

import cv2
import numpy as np
import pytest

import videopatchcore as vpc
from videopatchcore.demo import scene
from videopatchcore.live import feed
from videopatchcore.video.clips import ClipShape
from videopatchcore.video.credentials import Address
from videopatchcore.video.source import Arrays
from videopatchcore.video.writing import video_writer

from . import staging
from .conftest import decode, encode, require, run
from .peers import PASSWORD, Quiet, Watching, free_port, web_server


@pytest.fixture(scope="module")
def parked(tmp_path_factory):
    """A van that is always there."""
    picture = staging.van((0, 120), (1, 120))(scene._background(), 0)
    return encode(tmp_path_factory.mktemp("parked") / "parked.mp4", [picture] * 100)


def test_a_file_gives_the_events_that_scoring_does(model, results, incidents):
    messages = list(model.watch(incidents))
    assert [m["type"] for m in messages] == ["online", *["event_start", "event_end"] * 2, "status"]
    ends = [(m["start_s"], m["end_s"], m["cause"], tuple(m["box"])) for m in messages if m["type"] == "event_end"]
    assert ends == [(round(e.start_s, 3), round(e.end_s, 3), e.cause, e.box) for e in results.events]


@pytest.mark.slow
def test_rtsp_gives_the_events_that_the_file_does(server, demo, model, incidents, tmp_path):
    video = encode(tmp_path / "video.mp4", decode(incidents))
    with Watching(demo / "demo.vpc", server.url(), "--recordings", tmp_path / "kept") as watch:
        watch.expect("offline")
        server.publish(video, loops=0)
        watch.expect("online")
        watch.expect("offline")
        assert watch.stop() == 0
        starts, ends = watch.messages("event_start"), watch.messages("event_end")
        (status,) = watch.messages("status")[-1]["cameras"].values()
    # The watch joins the stream at some key frame, and its clock starts there.
    same_footage = decode(video)[-25 * round(status["frames"] / 25) :]
    for start, end, event in zip(starts, ends, model.score(same_footage, fps=25).events, strict=True):
        assert (start["id"], end["cause"]) == (end["id"], event.cause)
        assert (end["start_s"], end["end_s"]) == pytest.approx((event.start_s, event.end_s), abs=4 / 15)
        assert cv2.imread(start["snapshot"]).shape == (270, 480, 3)
        assert len(decode(end["clip"])) > 10 * (2 + event.end_s - event.start_s)


@pytest.mark.slow
def test_a_restart_with_another_resolution_raises_no_event(server, demo, calm, tmp_path):
    larger = encode(tmp_path / "larger.mp4", (cv2.resize(p, None, fx=2, fy=2) for p in scene.render(15, seed=6)))
    server.publish(calm)
    with Watching(demo / "demo.vpc", server.url()) as watch:
        watch.expect("online", size=[480, 270])
        time.sleep(2)
        server.kill()
        watch.expect("offline")
        server.start()
        server.publish(larger)
        watch.expect("online", size=[960, 540])
        time.sleep(3)
        assert watch.stop(signal.SIGINT) == 0
        assert watch.messages("event_start") == []


@pytest.mark.slow
def test_a_silent_server_is_noticed_and_watching_resumes(server, demo, calm):
    server.publish(calm)
    with Watching(demo / "demo.vpc", server.url()) as watch:
        watch.expect("online")
        server.processes[0].send_signal(signal.SIGSTOP)
        assert "went silent" in watch.expect("offline")["reason"]
        server.kill()
        server.start()
        server.publish(calm)
        watch.expect("online")


@pytest.mark.slow
def test_a_wrong_password_stalls_no_other_camera_and_stopping_closes_events(
    server, demo, parked, tmp_path, monkeypatch
):
    monkeypatch.setenv("GATE_PASSWORD", PASSWORD)
    shutil.copy(demo / "demo.vpc", tmp_path)
    (tmp_path / "cameras.toml").write_text(
        f'[cameras.gate]\nmodel = "demo.vpc"\nsource = "{server.url(password="${GATE_PASSWORD}")}"\n'
        f'[cameras.yard]\nmodel = "demo.vpc"\nsource = "{server.url(password="s3cret-but-wrong")}"\n'
    )
    server.publish(parked)
    with Watching(tmp_path / "cameras.toml") as watch:
        watch.expect("event_start", camera="gate")
        while not [m for m in watch.messages("offline") if m["camera"] == "yard"]:
            watch.expect("offline")
        assert watch.stop() == 0
        assert any(
            "password was refused" in m["reason"] for m in watch.messages("offline") if m["camera"] == "yard"
        )
        assert len(watch.messages("event_end")) == 1
        assert watch.messages("status")[-1]["cameras"]["yard"]["state"] == "offline"


@pytest.mark.slow
def test_a_running_watch_picks_up_what_is_learned(server, demo, parked, tmp_path):
    path = shutil.copy(demo / "demo.vpc", tmp_path)
    server.publish(parked)
    with Watching(path, server.url()) as watch:
        watch.expect("event_start")
        run("learn", path, parked)
        watch.expect("model_reloaded", digest=vpc.load(path).digest)
        watch.expect("event_end")
        time.sleep(3)
        Path(path).write_text("broken")
        assert "stays in use" in watch.expect("error")["reason"]
        assert len(watch.messages("event_start")) == 1


@pytest.mark.slow
def test_a_bad_region_is_refused_before_a_long_recording(server, calm):
    server.publish(calm)
    time.sleep(1)
    with pytest.raises(vpc.UsageError, match="480 x 270 frame"):
        vpc.fit(server.url(), duration_s=3600, ignore=["500,0,9,9"])


def test_many_recordings_take_turns(model, tmp_path, monkeypatch):
    monkeypatch.setattr("videopatchcore.live.watch.AT_ONCE", 2)
    for number in range(12):
        encode(tmp_path / f"{number}.mp4", scene.render(0.4, seed=number))
    watch = model.watch(tmp_path)
    watched = [sum(thread.name == "vpc-camera" for thread in threading.enumerate()) for _ in watch]
    assert len(watched) == 13 and max(watched) <= 2 and not watch.failed


@pytest.mark.slow
def test_fit_records_a_stream(server, calm, van, tmp_path):
    server.publish(calm)
    time.sleep(1)
    done = run("fit", server.url(), "--duration", 11, "-o", tmp_path / "m.vpc")
    assert "s3cret" not in done.stdout + done.stderr and b"s3cret" not in (tmp_path / "m.vpc").read_bytes()
    model = vpc.load(tmp_path / "m.vpc")
    assert model.state.sources[0].frames == pytest.approx(275, abs=5)
    assert model.score(van).events[-1].end_s == pytest.approx(6)


@pytest.mark.slow
def test_mjpeg_over_http_is_timed_by_arrival(model):
    class Camera(Quiet):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            started = time.monotonic()
            for number, picture in enumerate(scene.render(5, seed=5, fps=8)):
                time.sleep(max(0, started + number / 8 - time.monotonic()))
                jpeg = cv2.imencode(".jpg", picture[..., ::-1])[1].tobytes()
                self.wfile.write(
                    b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)
                )

    with web_server(Camera) as host:
        kinds = []
        for message in model.watch(f"http://{host}/video"):
            kinds.append(message["type"])
            if message["type"] == "offline":
                break
    # At FFmpeg's assumed 25 frames a second, everyone would seem to run.
    assert kinds == ["online", "offline"]


@pytest.mark.slow
def test_a_full_disk_is_reported_and_recording_resumes(model, incidents, small_disk):
    go_on, messages = threading.Event(), []

    def pictures():
        for number, picture in enumerate(decode(incidents)):
            assert number != 400 or go_on.wait(60)
            yield picture

    watch = model.watch(pictures(), fps=25, recordings=small_disk)
    with contextlib.suppress(OSError):
        (small_disk / "ballast").write_bytes(bytes(2 << 20))
    for message in watch:
        messages.append(message)
        if message["type"] == "event_end":
            (small_disk / "ballast").unlink(missing_ok=True)
            go_on.set()
    reasons = [m["reason"] for m in messages if m["type"] == "error"]
    assert len(reasons) >= 3 and all("No space left" in reason or "disk is full" in reason for reason in reasons)
    assert ["clip" in m for m in messages if m["type"] == "event_end"] == [False, True]
    assert sorted(path.suffix for path in small_disk.glob("*.*")) == [".db", ".jpg", ".mp4"]
    assert model.learn_event(messages[-2]["id"], small_disk).source.event


def test_a_covered_camera_is_announced(model):
    pictures = (picture if number < 50 else picture // 64 for number, picture in enumerate(scene.render(6, seed=5)))
    kinds = [message["type"] for message in model.watch(pictures, fps=25)]
    assert kinds == ["online", "event_start", "camera_change", "event_end", "status"]


def test_a_slow_reader_loses_whole_clips_and_they_are_counted(monkeypatch):
    monkeypatch.setattr(feed, "PATIENCE_S", 0)
    dropped = []
    source = feed.Feed(Arrays(np.zeros((40, 8, 8, 3), np.uint8), 25).frames(), ClipShape(4), dropped.append)
    while not source.ended:
        time.sleep(0.01)
    assert [clip.frames[0].index for clip in [*dropped, source.take(0)]] == list(range(0, 40, 4))
    assert len(dropped) == 9 and source.exhausted


@pytest.mark.parametrize(
    "url",
    [
        "rtsp://me:s3cret@cam:554/live",
        "rtsp://me:s3c@ret/s3cret#s3cret@cam/live",
        "rtsp://cam/user=me&password=s3cret",
        "http://cam?pwd=a@s3cret",
        "rtsp://me:${PW}@cam/live",
    ],
)
def test_addresses_print_without_secrets(url, monkeypatch):
    monkeypatch.setenv("PW", "s3cret/@")
    assert "s3c" not in repr(Address.of(url)) + str(Address.of(url))


def test_a_mistyped_url_from_the_environment_is_not_shown(demo, monkeypatch):
    monkeypatch.setenv("CAMERA", f'"rtsp://me:{PASSWORD}@127.0.0.1/cam"')
    error = run("watch", demo / "demo.vpc", "${CAMERA}", status=2).stderr
    assert "stray quotes" in error and "s3cret" not in error


@pytest.mark.slow
def test_sound_without_pictures_is_offline(model, calm, tmp_path, monkeypatch):
    require("ffmpeg")
    monkeypatch.setattr("videopatchcore.video.pictures.LIVE_PATIENCE_S", 1.5)
    inputs = ["-t", "2", "-i", calm, "-f", "lavfi", "-t", "600", "-i", "sine"]
    subprocess.run(["ffmpeg", "-v", "error", *inputs, "-c:v", "copy", tmp_path / "a.ts"], check=True)
    content, hung_up = (tmp_path / "a.ts").read_bytes(), threading.Event()

    class Camera(Quiet):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            with contextlib.suppress(OSError):
                for start in range(0, len(content), 4096):
                    self.wfile.write(content[start : start + 4096])
                    time.sleep(0.01)
                hung_up.set()

    with web_server(Camera) as host, contextlib.closing(iter(model.watch(f"http://{host}"))) as messages:
        assert [next(messages)["type"] for _ in range(2)] == ["online", "offline"]
        assert not hung_up.is_set()


def test_a_url_in_the_wrong_place_shows_no_password(demo, tmp_path):
    url = f"rtsp://me:{PASSWORD}@127.0.0.1:{free_port()}/cam"
    outputs = [
        run("score", demo / "demo.vpc", url, "-o", tmp_path, status=1).stderr,
        run("watch", url, demo / "demo.vpc", status=1).stderr,
        run("fit", url, "--duration", 20, "-o", tmp_path / "m.vpc", status=1).stderr,
        (tmp_path / "events.json").read_text(),
    ]
    assert all("127.0.0.1" in text and "s3cret" not in text for text in outputs)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[cameras.a]\nsource = 'x'\n", "cameras.a.model: field required"),
        ("webhok = 's3cret'\n[cameras.a]\nsource = 'x'\nmodel = 'm'\n", "webhok: there is no such setting"),
        ("[cameras", "not valid TOML"),
    ],
)
def test_bad_camera_files(text, message, tmp_path):
    (tmp_path / "c.toml").write_text(text)
    error = run("watch", tmp_path / "c.toml", status=2).stderr
    assert message in error and "s3cret" not in error


@pytest.mark.parametrize("kind", ["triggered", "lapse"])
def test_the_snapshot_and_clip_show_the_event_however_far_reading_runs_ahead(model, kind, tmp_path):
    staging.without(model, "lingering", "stoppage")
    empty, van = next(scene.render(1, seed=2)), list(scene.render(8, seed=2, incidents=True))[-1]
    if kind == "lapse":
        times = [(2 * number, van if 10 <= number < 12 else empty) for number in range(30)]
    else:
        bursts = [(0, empty), (60, van), (120, empty), (180, empty)]
        times = [(start_s + number / 25, picture) for start_s, picture in bursts for number in range(10)]
    with video_writer(tmp_path / "a.mp4", scene.SIZE, 0.5 if kind == "lapse" else 25) as write:
        for time_s, picture in times:
            write(picture, time_s)
    start, end = (m for m in model.watch(tmp_path / "a.mp4", recordings=tmp_path / "kept") if "id" in m)

    def shows_the_van(picture):
        return np.abs(picture[200:235, 85:110].astype(int) - van[200:235, 85:110]).mean() < 25

    assert shows_the_van(cv2.imread(start["snapshot"])[..., ::-1]) and not shows_the_van(empty)
    assert any(map(shows_the_van, decode(end["clip"])))
