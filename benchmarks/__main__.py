import argparse
import tempfile
from pathlib import Path

from . import (
    accuracy,
    archives,
    damage,
    engine,
    gpu,
    live,
    method,
    months,
    realtime,
    release,
    review,
    rival,
    scenes,
    sweep,
)
from .page import PAGE, table_lines, with_table

BENCHMARKS = {
    "accuracy": scenes.accuracy,
    "localisation": accuracy.localisation,
    "signals": scenes.signals,
    "left-out": scenes.left_out,
    "robustness": accuracy.robustness,
    "settings": accuracy.settings,
    "encoders": accuracy.encoders,
    "staying": months.staying,
    "room": months.room,
    "learn-for": months.learned,
    "lessons": months.lessons,
    "damage": damage.events,
    "speed": realtime.speed,
    "release": release.scoring,
    "release-hours": release.hours,
    "dvr-scan": rival.dvr_scan,
    "lock": engine.lock,
    "ways-in": engine.ways_in,
    "paper": method.ped2,
    "release-paper": release.paper,
    "int8": method.int8,
    "method": method.stages,
    "sweep-realtime": sweep.dense,
    "sweep-paper": sweep.objects,
    "sweep-others": sweep.others,
    "cameras": live.cameras,
    "latency": live.latency,
    "soak": live.soak,
    "page": review.page,
    "length": archives.length,
    "files": archives.files,
    "bank": archives.large_bank,
    "ray": archives.ray,
    "gpu": gpu.cuda,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks", description=f"Rewrites the tables of {PAGE.name}."
    )
    parser.add_argument("footage", type=Path, help="the folder with the scenes that the page lists")
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(BENCHMARKS)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {min(unknown)!r}")
    for name in arguments.names or BENCHMARKS:
        print(f"\n### {name}\n", flush=True)
        lines = []
        with tempfile.TemporaryDirectory() as scratch:
            for line in table_lines(BENCHMARKS[name](arguments.footage.resolve(), Path(scratch))):
                print(line, flush=True)
                lines.append(line)
        if lines:  # there are none without the hardware
            PAGE.write_text(with_table(PAGE.read_text(), name, lines))
