"""Cameras over RTSP on loopback. The server and the publishers share the machine's cores with the watch."""

import time
from datetime import datetime

import numpy as np
import psutil

from tests.peers import RtspServer, Watching
from videopatchcore.demo import scene

from .measuring import ffmpeg, vpc


def busy_camera(footage, scratch):
    avenue = footage / "avenue-part/train"
    vpc("fit", avenue, "-o", scratch / "m.vpc")
    return scratch / "m.vpc", ffmpeg(avenue / "10.mp4", scratch / "busy.mp4", "-g", "25", "-bf", "0", loops=2)


def cameras(footage, scratch):
    model, video = busy_camera(footage, scratch)
    yield "Busy streams of 640 x 360 at 25 fps", "Frames dropped", "Least and most for one camera", "Worst lag"
    for count in (3, 8, 16):
        with RtspServer(scratch) as server:
            for number in range(count):
                server.publish(video, f"cam{number}")
            time.sleep(3)
            with Watching(model, *(server.url(f"cam{number}") for number in range(count)), "--status", 5) as watch:
                statuses = [watch.expect("status")["cameras"] for _ in range(9)]
        shares = [camera["dropped_frames"] / camera["frames"] for camera in statuses[-1].values()]
        lag_s = max(camera["lag_s"] for status in statuses for camera in status.values())
        yield str(count), f"{np.mean(shares):.1%}", f"{min(shares):.0%} to {max(shares):.0%}", f"{lag_s:.1f} s"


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
