import os
import subprocess
import sys
import time
from dataclasses import dataclass


def timed(work, repeats=1):
    """The shortest time, and the result."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return min(times), result


@dataclass
class Cost:
    seconds: float
    peak_mb: float


# Linux counts the memory that a process had when it forked, so a small one has to do the starting.
LAUNCHER = "import resource, subprocess as s, sys; s.run(sys.argv[1:], check=True, stdout=s.DEVNULL); \
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"


def vpc(*arguments, repeats=1, env=None):
    """One whole command, start-up included."""
    command = [sys.executable, "-S", "-c", LAUNCHER, sys.executable, "-m", "videopatchcore", *map(str, arguments)]
    seconds, done = timed(lambda: subprocess.run(command, capture_output=True, text=True, env=env), repeats)
    if done.returncode:
        sys.exit(done.stderr)
    return Cost(seconds, int(done.stdout) / (1024 if sys.platform == "linux" else 1024**2))


def ffmpeg(source, target, *options, loops=1):
    target.parent.mkdir(parents=True, exist_ok=True)
    command = [
        "ffmpeg",
        "-v",
        "error",
        "-nostdin",
        "-stream_loop",
        str(loops - 1),
        "-i",
        os.fspath(source),
        *options,
    ]
    subprocess.run([*command, "-fps_mode", "passthrough", "-preset", "veryfast", target], check=True)
    return target
