"""Cameras over RTSP on loopback. The server and the publishers share the machine's cores with the watch."""

import json
import time
from datetime import datetime

import psutil

from tests.peers import Broker, RtspServer, Watching
from videopatchcore.demo import scene

from .measuring import ffmpeg, vpc
from .realtime import decode
from .review import chromium
from .rival import SCENES, sixteen_to_nine

STREAMS = {"busy": (8, 12, 16), "quiet": (16, 24, 32)}
SOAK_CYCLES = 19


def cameras(footage, scratch):
    yield (
        "Streams of 640 x 360 at 25 fps",
        "Frames dropped",
        "Worst lag",
        "Cores that the watch uses",
        "Decoding alone would",
        "The server and publishers use",
    )
    for kind, counts in STREAMS.items():
        normal, source = (footage / name for name in SCENES[kind])
        vpc("fit", sixteen_to_nine(normal, scratch / f"{kind}-normal.mp4", 360), "-o", scratch / "m.vpc")
        video = sixteen_to_nine(source, scratch / f"{kind}.mp4", 360, "-g", "50", "-bf", "0")
        started_s = time.process_time()
        frames = decode(video)
        frame_s = (time.process_time() - started_s) / frames
        for count in counts:
            dropped, lag_s, own, peers = _watched(scratch / "m.vpc", video, count, scratch)
            cores = (f"{each:.2f}" for each in (own, 25 * count * frame_s, peers))
            yield f"{count} {kind}", f"{dropped:.1%}", f"{lag_s:.1f} s", *cores


def _watched(model, video, count, scratch):
    """The share of frames dropped, the worst lag, and the cores in use by the watch and by the rest."""
    with RtspServer(scratch) as server:
        for number in range(count):
            server.publish(video, f"cam{number}")
        time.sleep(3)
        with Watching(model, *(server.url(f"cam{number}") for number in range(count)), "--status", 5) as watch:
            # Starting and connecting are over by the second status.
            first = [watch.expect("status")["cameras"] for _ in range(2)][-1]
            processes = [psutil.Process(process.pid) for process in (watch.process, *server.processes)]
            for process in processes:
                process.cpu_percent()
            statuses = [watch.expect("status")["cameras"] for _ in range(6)]
            own, *peers = (process.cpu_percent() / 100 for process in processes)
    dropped, frames = (
        sum(camera[key] - first[name][key] for name, camera in statuses[-1].items())
        for key in ("dropped_frames", "frames")
    )
    return (
        dropped / frames,
        max(camera["lag_s"] for status in statuses for camera in status.values()),
        own,
        sum(peers),
    )


def latency(footage, scratch):
    vpc("demo", "-o", scratch)
    video = ffmpeg(scratch / "demo-incidents.mp4", scratch / "live.mp4", "-g", "25", "-bf", "0")
    yield "Event", "Announced after its first frame arrived"
    with RtspServer(scratch) as server, Watching(scratch / "demo.vpc", server.url()) as watch:
        watch.expect("offline")
        server.publish(video)
        for _ in (scene.VAN_S, scene.RUNNER_S):
            start = watch.expect("event_start")
            yield start["cause"], f"{time.time() - datetime.fromisoformat(start['start']).timestamp():.2f} s"


def soak(footage, scratch):
    """Every 40 s the server is killed, or frozen and then killed. The broker is away for 25 s of every 80."""
    vpc("demo", "-o", scratch)
    video = ffmpeg(scratch / "demo-incidents.mp4", scratch / "live.mp4", "-g", "25", "-bf", "0")
    server, paths = RtspServer(scratch), [f"cam{number}" for number in range(4)]
    yield (
        "Minute",
        "Connections",
        "Events",
        "Not yet at the subscriber",
        "Memory",
        "Threads",
        "Open files",
        "Files kept",
    )
    with Broker(scratch) as broker, chromium() as browser:
        broker.start()
        received = broker.subscribe("videopatchcore/+")
        options = "--recordings", scratch / "kept", "--recordings-gb", 0.01, "--mqtt", broker.url, "--web", 0
        with Watching(scratch / "demo.vpc", *map(server.url, paths), *options) as watch:
            browser.new_page().goto(watch.expect("page")["url"] + "#cameras")
            started = time.monotonic()

            def until(seconds):
                time.sleep(max(0, started + seconds - time.monotonic()))

            for cycle in range(SOAK_CYCLES):
                with server:
                    for path in paths:
                        server.publish(video, path)
                    until(40 * cycle + 5)
                    if cycle % 2:
                        broker.stop()
                        until(40 * cycle + 30)
                        broker.start()
                    until(40 * cycle + 31)
                    if cycle % 4 == 2:
                        yield _use(watch, received, scratch / "kept", f"{(time.monotonic() - started) / 60:.0f}")
                    if cycle % 3:
                        psutil.Process(server.processes[0].pid).suspend()
                    until(40 * cycle + 38)
                until(40 * cycle + 40)
            time.sleep(40)  # for the last cool-down
            yield _use(watch, received, scratch / "kept", "Afterwards")


def _use(watch, received, folder, name):
    process, events = psutil.Process(watch.process.pid), watch.messages("event_start")
    told = {(item["type"], item.get("id")) for item in (json.loads(text) for _, text in list(received))}
    missing = sum((item["type"], item["id"]) not in told for item in events + watch.messages("event_end"))
    counts = process.num_threads(), process.num_fds(), len(list(folder.rglob("*")))
    memory = f"{process.memory_info().rss / 2**20:.0f} MB"
    return name, *map(str, (len(watch.messages("online")), len(events), missing, memory, *counts))
