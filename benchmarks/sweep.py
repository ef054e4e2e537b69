"""Every command and its Python call, on short and long footage of three sizes."""

import shutil

import av

import videopatchcore
from videopatchcore.fitting.footage import LEAST_FOOTAGE_S

from .measuring import ffmpeg, timed, vpc
from .method import ENCODER

SIZES = {"360p": 360, "1080p": 1080, "4K": 2160}
LOOP_S = 30
BUSY_S = 6


def dense(footage, scratch):
    """At 10 fps. As at most cameras, little happens: 6 s in every 30 are busy, and the rest is sensor noise."""
    still = f"trim=duration={BUSY_S},tpad=stop_mode=clone:stop_duration={LOOP_S - BUSY_S},noise=c0s=6:c0f=t"
    yield from _table(footage, scratch, f"fps=10,{still}", {"2 s": 2, "2 min": 120}, {})


def objects(footage, scratch):
    """At 1 fps, and busy throughout. The cost goes with the number of frames."""
    yield from _table(footage, scratch, "fps=1", {"2 s": 2, "20 s": 20}, {"preset": "paper", "encoder": ENCODER})


def others(footage, scratch):
    """The commands that take no footage."""
    vpc("demo", "-o", scratch)
    model = scratch / "demo.vpc"
    yield "Command", "Command line", "Python"
    yield "`--help`", f"{vpc('--help', repeats=3).seconds:.2f} s", ""
    yield "`demo`", f"{vpc('demo', '-o', scratch).seconds:.1f} s", ""
    python_s, _ = timed(lambda: videopatchcore.load(model).info(), 3)
    yield "`info`", f"{vpc('info', model, repeats=3).seconds:.2f} s", f"{python_s:.2f} s"
    vpc("learn", model, scratch / "demo-normal.mp4", scratch / "demo-incidents.mp4")
    python_s, _ = timed(lambda: _changed(model, lambda loaded: loaded.forget(2)))
    yield "`forget`", f"{vpc('forget', model, 3).seconds:.2f} s", f"{python_s:.2f} s"


def _table(footage, scratch, filters, lengths, settings):
    yield "Input", *(f"`{name}`" for name in ("fit", "score", "watch", "learn", "eval")), "`push`", "Most memory"
    for size, height in SIZES.items():
        # Normal footage and the footage to judge are different recordings of Avenue.
        loops = [
            ffmpeg(
                footage / source,
                scratch / f"{size}{number}.mp4",
                "-vf",
                f"{filters},scale=-2:{height}",
                "-g",
                "50",
                "-bf",
                "0",
            )
            for number, source in enumerate(("avenue-part/train/10.mp4", "avenue-part/test/19.mp4"))
        ]
        for length, seconds in lengths.items():
            data = scratch / "data"
            normal = _lasting(loops[0], max(seconds, LEAST_FOOTAGE_S), scratch / "normal.mp4")
            _lasting(loops[0], LEAST_FOOTAGE_S, data / "train/normal.mp4")
            video = _lasting(loops[1], seconds, data / "test/video.mp4")
            (data / "labels.csv").write_text("video,first_frame,last_frame\nvideo,0,0\n")
            costs = list(_costs(normal, video, data, scratch, settings))
            cells = (f"{_brief(cost.seconds)} / {_brief(python_s)}" for cost, python_s in costs)
            pushed_s, _ = timed(lambda video=video: _push(scratch / "m.vpc", video))
            yield f"{size}, {length}", *cells, _brief(pushed_s), f"{max(cost.peak_mb for cost, _ in costs):,.0f} MB"


def _costs(normal, video, data, scratch, settings):
    model, taught = scratch / "m.vpc", scratch / "taught.vpc"
    options = [word for name, value in settings.items() for word in (f"--{name}", value)]
    # The very first fit pays for imports, and perhaps for the encoder's export, so it is run twice.
    python_s, _ = timed(lambda: videopatchcore.fit(normal, output=model, **settings), 1 if model.exists() else 2)
    yield vpc("fit", normal, "-o", model, *options), python_s
    python_s, _ = timed(lambda: videopatchcore.load(model).score(video))
    yield vpc("score", model, video, "-o", scratch / "out"), python_s
    yield vpc("watch", model, video), timed(lambda: list(videopatchcore.load(model).watch(video)))[0]
    python_s, _ = timed(lambda: _changed(shutil.copy(model, taught), lambda loaded: loaded.learn(video)))
    yield vpc("learn", shutil.copy(model, taught), video), python_s
    yield vpc("eval", data, *options), timed(lambda: videopatchcore.evaluate(data, **settings))[0]


def _push(model, video):
    detector = videopatchcore.load(model).detector()
    with av.open(video) as container:
        container.streams.video[0].codec_context.thread_type = "AUTO"
        for frame in container.decode(video=0):
            detector.push(frame, frame.time)
    detector.flush()


def _changed(path, change):
    model = videopatchcore.load(path)
    change(model)
    model.save(path)


def _lasting(loop, seconds, path):
    return ffmpeg(loop, path, "-y", "-t", str(seconds), "-c", "copy", loops=1000)


def _brief(seconds):
    return f"{seconds:.1f}" if seconds < 10 else f"{seconds:.0f}"
