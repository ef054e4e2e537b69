"""The default preset's speed, through the command line."""

import av

from .measuring import ffmpeg, timed, vpc
from .method import baseline_per_frame, detected_clips


def speed(footage, scratch):
    ped2, avenue, model, out = footage / "ped2", footage / "avenue-part", scratch / "m.vpc", scratch / "out"
    yield "Measure", "Result"
    baseline = baseline_per_frame(list(detected_clips(footage)))
    yield "Plain baseline on Ped2, without its detector", f"{1 / baseline:.2f} frames a second"
    fit = vpc("fit", ped2 / "train", "-o", model, repeats=2)
    score = vpc("score", model, ped2 / "test", "-o", out, "--no-report", repeats=3)
    frame_s = score.seconds / 2010
    yield "`vpc score --no-report` on Ped2", f"{1 / frame_s:.0f} frames a second, {baseline / frame_s:.0f}x"
    ratio = fit.seconds / 2550 / frame_s
    yield "`vpc fit` on Ped2", f"{ratio:.2f}x the time of `score` for a frame, {fit.peak_mb:.0f} MB"
    report = vpc("score", model, ped2 / "test", "-o", out, repeats=3)
    yield "The report", f"adds {report.seconds / score.seconds - 1:.0%}"
    yield "The model file", f"{model.stat().st_size / 1e6:.0f} MB"
    second = vpc("score", model, ffmpeg(ped2 / "test/Test004.mp4", scratch / "1s.mp4", "-t", "1"), "-o", out)
    yield "`vpc score` on one second of video", f"{second.seconds:.1f} s, {second.peak_mb:.0f} MB"

    vpc("fit", avenue / "train", "-o", model)
    for height in (360, 1080):
        video = ffmpeg(avenue / "train/10.mp4", scratch / f"{height}.mp4", "-vf", f"scale=-2:{height}")
        decoding_s, frames = timed(lambda path=video: decode(path))
        seconds = vpc("score", model, video, "-o", out, "--no-report", repeats=2).seconds
        yield (
            f"Avenue at {height}p",
            f"{frames / seconds:.0f} frames a second (decoding alone: {frames / decoding_s:,.0f})",
        )


def decode(path):
    with av.open(str(path)) as container:
        container.streams.video[0].codec_context.thread_type = "AUTO"
        return sum(1 for _ in container.decode(video=0))
