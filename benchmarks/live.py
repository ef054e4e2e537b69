"""Cameras over RTSP on loopback. The server and the publishers share the machine's cores with the watch."""

import time
from datetime import datetime

import psutil

from tests.peers import RtspServer, Watching
from videopatchcore.demo import scene

from .measuring import ffmpeg, vpc
from .realtime import decode
from .rival import SCENES, sixteen_to_nine

STREAMS = {"busy": (8, 12, 16), "quiet": (16, 24, 32)}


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
    """Twenty minutes in which the server is killed, or frozen and then killed, every 40 seconds."""
    vpc("demo", "-o", scratch)
    video = ffmpeg(scratch / "demo-incidents.mp4", scratch / "live.mp4", "-g", "25", "-bf", "0")
    server = RtspServer(scratch)
    options = (
        "--recordings",
        scratch / "kept",
        "--recordings-gb",
        0.002,
        "--webhook",
        f"http://127.0.0.1:{server.port}",
    )
    yield "Minute", "Connections", "Events", "Memory", "Threads", "Open files"
    with Watching(scratch / "demo.vpc", server.url(), *options) as watch:
        process, started = psutil.Process(watch.process.pid), time.monotonic()
        for cycle in range(1, 31):
            with server:
                server.publish(video)
                time.sleep(max(0, started + 40 * cycle - 9 - time.monotonic()))
                if cycle % 5 == 0 or cycle == 2:
                    counts = len(watch.messages("online")), len(watch.messages("event_end"))
                    use = f"{process.memory_info().rss / 2**20:.0f} MB", process.num_threads(), process.num_fds()
                    yield f"{(time.monotonic() - started) / 60:.0f}", *map(str, (*counts, *use))
                if cycle % 2:
                    psutil.Process(server.processes[0].pid).suspend()
                time.sleep(7)
            time.sleep(2)
