"""The commands that look through recordings."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from ..outputs.wording import CAUSES, clock
from . import options

if TYPE_CHECKING:
    from ..outputs.folder import Job

LISTED = 10

Folder = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder for the results.")]


def demo(output: Folder = Path("vpc-demo")) -> None:
    """Draw a small scene, memorize it, and find the two incidents in another recording of it."""
    from ..demo import scene
    from ..model import api
    from ..outputs.folder import Job
    from ..storage import check_writable

    normal, incidents, model = (output / f"demo{name}" for name in ("-normal.mp4", "-incidents.mp4", ".vpc"))
    check_writable(model)
    print("Drawing a square where people stroll. Later a van drives in, and someone runs.", file=sys.stderr)
    scene.write_scene(normal, scene.NORMAL_S, seed=1)
    scene.write_scene(incidents, scene.INCIDENTS_S, seed=2, incidents=True)
    api.fit(normal, progress=True).save(model)
    _run(Job(model, [str(incidents)], output))


def score(
    model: options.ModelFile,
    videos: Annotated[list[str], Argument(metavar="VIDEO...", help="Videos, frame folders, or folders of them.")],
    output: Folder,
    sensitivity: options.Sensitivity = 1.0,
    report: Annotated[bool, Option(help="Write report.html.")] = True,
    annotate: Annotated[
        bool, Option("--annotate", help="Write a copy of each video with its events marked.")
    ] = False,
    fps: options.Fps = None,
    boxes: options.Boxes = None,
    save_boxes: options.SaveBoxes = None,
    ray: options.Ray = None,
) -> None:
    """Score every frame, and report the events."""
    from ..outputs.folder import Job

    _run(Job(model, videos, output, sensitivity, fps, boxes, save_boxes, report, annotate, ray))


def _run(job: "Job") -> None:
    from ..outputs.folder import score_to_folder

    summary = score_to_folder(job)
    for gap in summary.unseen[:LISTED]:
        when = f"{clock(gap.start_s)} to {clock(gap.end_s)}"
        print(f"vpc: {gap.video}: {when} was not seen ({gap.reason}).", file=sys.stderr)
    if len(summary.unseen) > LISTED:
        print(f"vpc: events.json lists all {len(summary.unseen)} stretches that were not seen.", file=sys.stderr)
    for failure in summary.failed:
        print(f"vpc: {failure.reason}", file=sys.stderr)
    if summary.frames:
        count = len(summary.events)
        highest = f" The {LISTED} highest:" if count > LISTED else ""
        print(f"{count or 'No'} event{'s' * (count != 1)} in {summary.frames:,} frames.{highest}")
        for event in summary.ranked()[:LISTED]:
            when = f"{clock(event.start_s)} to {clock(event.end_s)}"
            print(f"  {event.peak_score:5.2f}  {CAUSES[event.cause][0]:<17}  {when}  {event.video}")
        print(f"Open {job.folder / 'report.html'}" if job.report else f"The results are in {job.folder}")
    if summary.failed:
        raise Exit(1)
