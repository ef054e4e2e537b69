"""The Ray scenarios. test_archives.py runs them in namespaces of their own."""

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil

from videopatchcore.backends.cluster import run_all

scenario, archive, scratch, *options = sys.argv[1:]
COMMANDS = [
    ["fit", f"{archive}/videos", "-o", f"{scratch}/m.vpc", *options],
    ["score", f"{scratch}/m.vpc", f"{archive}/videos", "-o", f"{scratch}/out", "--no-report"],
]


def processes():
    """Each one's command line, with the process."""
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            yield " ".join(process.cmdline()), process


def while_running(*arguments):
    process = subprocess.Popen([sys.executable, "-m", "videopatchcore", *arguments])
    while process.poll() is None:
        yield
        time.sleep(0.05)
    assert process.returncode == 0


def local():
    listening, lines = set(), set()
    for command in COMMANDS:
        for _ in while_running(command[0], "--ray", *command[1:]):
            listening |= {c.laddr.ip for c in psutil.net_connections() if c.status == "LISTEN"}
            for line, process in processes():
                if "raylet/raylet" in line and line not in lines:
                    assert process.environ()["RAY_USAGE_STATS_ENABLED"] == "0"
                lines.add(line)
    assert listening and listening <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}, listening
    assert any("ray::_run_one" in line for line in lines)
    assert all("--disable-frontend" in line for line in lines if "dashboard/dashboard.py" in line)


def two_nodes():
    os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1"}
    start = [Path(sys.executable).with_name("ray"), "start", "--num-cpus=1", "--node-ip-address=127.0.0.1"]
    start.append("--object-store-memory=200000000")
    subprocess.run([*start, "--head", "--port=6390", "--include-dashboard=false"], check=True)
    subprocess.run([*start, "--address=127.0.0.1:6390"], check=True)
    for command in COMMANDS:
        parents, killed = set(), False
        for _ in while_running(*command, "--ray", "127.0.0.1:6390"):
            working = [process for line, process in processes() if line.startswith("ray::_run_one")]
            with contextlib.suppress(psutil.Error):
                parents |= {process.ppid() for process in working}
                if working and len(parents) == 2 and not killed:
                    working[0].kill()
                    killed = True
        assert killed

    def fragile(number, advance):
        yield os._exit(1) if number == 1 else number

    results = run_all(fragile, range(3), "127.0.0.1:6390", lambda amount: None, gpu=False)
    assert list(results) == [[0], None, [2]]


{"local": local, "two_nodes": two_nodes}[scenario]()
