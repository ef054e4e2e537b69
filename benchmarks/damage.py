"""How often damage to normal footage raises an event."""

import numpy as np

import videopatchcore as vpc

from .measuring import ffmpeg

TRIALS = 20
X265 = ["-c:v", "libx265", "-x265-params", "log-level=none"]
CODINGS = {
    "H.264": ("mp4", ["-c:v", "libx264"]),
    "H.265": ("mp4", X265),
    "H.264 in MPEG-TS": ("ts", ["-c:v", "libx264"]),
    "H.265 in MPEG-TS": ("ts", X265),
    "VP9": ("webm", ["-c:v", "libvpx-vp9", "-deadline", "realtime", "-crf", "30", "-b:v", "0"]),
    "MJPEG": ("avi", ["-c:v", "mjpeg", "-q:v", "5"]),
}


def events(footage, scratch):
    model = vpc.fit(footage / "ped2/train")
    yield "Coding", "4 kB lost or blank", "4 to 1,000 bytes changed"
    for number, (name, (suffix, options)) in enumerate(CODINGS.items()):
        path = ffmpeg(footage / "ped2/train/Train001.mp4", scratch / f"{number}.{suffix}", *options, "-g", "50")
        whole, counts = path.read_bytes(), []
        for missing in (True, False):
            counts.append(0)
            for seed in range(TRIALS):
                random, content = np.random.default_rng(seed), bytearray(whole)
                start = int(random.uniform(0.1, 0.85) * len(whole)) // 188 * 188
                size = 22 * 188 if missing else int(random.choice([4, 60, 1000]))
                blank = b"" if suffix == "ts" else bytes(size)
                content[start : start + size] = blank if missing else random.bytes(size)
                path.write_bytes(content)
                counts[-1] += bool(model.score(path).events)
        yield name, *(f"{count} of {TRIALS}" for count in counts)
