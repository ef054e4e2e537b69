"""The commands that look through recordings."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from ..outputs.wording import clock
from . import options

LISTED = 10


def score(
    model: options.ModelFile,
    videos: Annotated[
        list[str], Argument(metavar="VIDEO...", help="Videos, frame folders, or folders of them.")
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder for the results.")],
    sensitivity: options.Sensitivity = 1.0,
    fps: options.Fps = None,
    boxes: options.Boxes = None,
    save_boxes: options.SaveBoxes = None,
) -> None:
    """Score every frame, and list the events."""
    from ..model import api
    from ..outputs.folder import write_results

    loaded = api.load(model)
    updates = loaded.stream(
        videos, fps=fps, sensitivity=sensitivity, boxes=boxes, save_boxes=save_boxes, progress=True
    )
    summary = write_results(updates, loaded, model, output, sensitivity)
    for gap in summary.unseen[:LISTED]:
        print(
            f"vpc: {gap.video}: {clock(gap.start_s)} to {clock(gap.end_s)} not seen ({gap.reason}).",
            file=sys.stderr,
        )
    for failure in summary.failed:
        print(f"vpc: {failure.reason}", file=sys.stderr)
    if summary.frames:
        count = len(summary.events)
        print(
            f"{count or 'No'} event{'s' * (count != 1)} in {summary.frames:,} frames. Results are in {output}."
        )
        for event in sorted(summary.events, key=lambda event: -event.peak_score)[:LISTED]:
            when = f"{clock(event.start_s)} to {clock(event.end_s)}"
            print(f"  {event.peak_score:5.2f}  {event.cause:<10}  {when}  {event.video}")
    if summary.failed:
        raise Exit(1)
