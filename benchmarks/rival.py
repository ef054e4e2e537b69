"""Plain motion detection, by DVR-Scan in a venv of its own, on the same videos."""

import subprocess
import sys

from .measuring import ffmpeg, timed, vpc
from .realtime import decode

VERSION = "1.8.2.1"
SECONDS = {360: 120, 1080: 30}
# The normal footage, and a video to scan.
SCENES = {
    "busy": ("avenue-part/train/11.mp4", "avenue-part/train/10.mp4"),
    "quiet": ("station-bag/train/train01.mp4", "station-bag/test/test01.mp4"),
}


def dvr_scan(footage, scratch):
    venv, model = scratch / "venv", scratch / "m.vpc"
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    subprocess.run([venv / "bin/pip", "install", "--quiet", f"dvr-scan=={VERSION}"], check=True)

    def scan(video, *options):
        command = [venv / "bin/dvr-scan", "--input", video, "--scan-only", "--quiet", *options]
        return timed(lambda: subprocess.run(command, check=True, capture_output=True, cwd=scratch))[0]

    yield "Frames a second", "`vpc score --no-report`", "DVR-Scan", "DVR-Scan, shrinking to 360p", "Decoding alone"
    for kind, (normal, source) in SCENES.items():
        vpc("fit", sixteen_to_nine(footage / normal, scratch / f"{kind}.mp4", 360), "-o", model)
        for height, seconds in SECONDS.items():
            once = sixteen_to_nine(
                footage / source, scratch / f"{kind}-{height}-once.mp4", height, "-t", str(seconds)
            )
            video = ffmpeg(once, scratch / f"{kind}-{height}.mp4", "-t", str(seconds), "-c", "copy", loops=10)
            decoding_s, frames = timed(lambda video=video: decode(video))
            rounds = [
                (
                    vpc("score", model, video, "-o", scratch / "out", "--no-report").seconds,
                    scan(video),
                    scan(video, "--downscale-factor", str(height // 360)),
                )
                for _ in range(2)
            ]
            times_s = *map(min, zip(*rounds, strict=True)), decoding_s
            yield f"{height}p, {kind}", *(f"{frames / each:,.0f}" for each in times_s)


def sixteen_to_nine(source, target, height, *options):
    return ffmpeg(source, target, "-vf", f"crop=iw:iw*9/16,scale={height * 16 // 9}:{height},setsar=1", *options)
