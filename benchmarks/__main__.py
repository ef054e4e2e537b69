import argparse
import tempfile
from pathlib import Path

from . import accuracy, archives, live, method, realtime

BENCHMARKS = {
    "accuracy": accuracy.scenes,
    "robustness": accuracy.robustness,
    "settings": accuracy.settings,
    "learning": accuracy.learning,
    "speed": realtime.speed,
    "method": method.stages,
    "int8": method.int8,
    "paper": method.ped2,
    "cameras": live.cameras,
    "latency": live.latency,
    "soak": live.soak,
    "length": archives.length,
    "bank": archives.large_bank,
    "ray": archives.ray,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("footage", type=Path, help="the folder with ped2, avenue-part and umn-lawn")
parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(BENCHMARKS)}")
arguments = parser.parse_args()
for name in arguments.names or BENCHMARKS:
    print(f"\n## {name}\n", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        for number, row in enumerate(BENCHMARKS[name](arguments.footage.resolve(), Path(scratch))):
            print("| " + " | ".join(row) + " |" + ("" if number else "\n" + "|---" * len(row) + "|"), flush=True)
