"""The commands that look through recordings."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from ..results.wording import not_judged, stretch, when
from . import options
from .shared import clock_options, footage_options, run_options, taking

if TYPE_CHECKING:
    from ..engine.scan import Scan
    from ..results.run import Output

LISTED = 10

Folder = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder for the results.")]


def demo(output: Folder = Path("vpc-demo")) -> None:
    """Draw two small scenes, memorize each, and find the incidents in another recording of it."""
    from ..api.fit import fit
    from ..demo import belt, scene
    from ..results.folder import claim
    from ..results.run import Output
    from ..video.writing import video_writer

    stories = [
        (scene, output, "a square where people stroll. Later a van drives in, and someone runs"),
        (
            belt,
            output / "belt",
            "a belt. Later it runs backwards, drops a parcel and stops, and the picture freezes",
        ),
    ]
    for _, folder, _ in stories:
        claim(folder, [], report=True, annotate=False)
    for drawn, folder, story in stories:
        normal, incidents, path = (folder / f"demo{name}" for name in ("-normal.mp4", "-incidents.mp4", ".vpc"))
        print(f"Drawing {story}.", file=sys.stderr)
        for video, pictures in (
            (normal, drawn.render(drawn.NORMAL_S, seed=1)),
            (incidents, drawn.render(drawn.INCIDENTS_S, seed=2, incidents=True)),
        ):
            with video_writer(video, drawn.SIZE, drawn.FPS) as write:
                for index, picture in enumerate(pictures):
                    write(picture, index / drawn.FPS)
        model = fit(normal, output=path, progress=True)
        _run(model.plan(incidents, progress=True), Output(folder, path))


@taking(footage_options, clock_options, run_options)
def score(
    model: options.ModelFile,
    videos: Annotated[list[str], Argument(metavar="VIDEO...", help="Videos, frame folders, or folders of them.")],
    output: Folder,
    sensitivity: options.Sensitivity = 1.0,
    report: Annotated[bool, Option(help="Write report.html.")] = True,
    annotate: Annotated[
        bool, Option("--annotate", help="Write a copy of each video with its events marked.")
    ] = False,
    since: Annotated[
        str | None, Option(metavar="TIME", help="Skip what is earlier, such as 2027-01-02T01:30.")
    ] = None,
    until: Annotated[str | None, Option(metavar="TIME", help="Skip what is later.")] = None,
    **shared: Any,
) -> None:
    """Score every frame, and report the events."""
    from ..api.model import load
    from ..engine.detector import threshold_for
    from ..results.run import Output

    threshold_for(sensitivity)
    scan = load(model).plan(videos, sensitivity=sensitivity, since=since, until=until, progress=True, **shared)
    _run(scan, Output(output, model, report, annotate))


def _run(scan: Scan, output: Output) -> None:
    from ..results.run import write_results
    from ..signals.causes import causes

    summary, set_aside = write_results(scan, output)
    for gap in summary.unseen[:LISTED]:
        unseen = stretch(gap.start_s, gap.end_s, gap.start, gap.end)
        print(f"vpc: {gap.video}: {unseen} was not seen ({gap.reason}).", file=sys.stderr)
    if len(summary.unseen) > LISTED:
        print(f"vpc: events.json lists all {len(summary.unseen)} stretches that were not seen.", file=sys.stderr)
    if summary.speed_not_judged:
        print(f"vpc: {not_judged(summary.speed_not_judged)}", file=sys.stderr)
    for failure in summary.failed:
        print(f"vpc: {failure.reason}", file=sys.stderr)
    if summary.frames:
        count, wordings = len(summary.events), causes()
        highest = f" The {LISTED} highest:" if count > LISTED else ""
        print(f"{count or 'No'} event{'s' * (count != 1)} in {summary.frames:,} frames.{highest}")
        for event in summary.ranked()[:LISTED]:
            what = f"{event.id}  {event.peak_score:5.2f}  {wordings[event.cause].headline:<17}"
            print(f"  {what}  {when(event)}{', and still there' * event.settled}  {event.video}")
        print(f"Open {output.folder / 'report.html'}" if output.report else f"The results are in {output.folder}")
    else:
        moved = f" The earlier results are now in {set_aside}." if set_aside else ""
        print(f"vpc: Nothing could be scored.{moved}", file=sys.stderr)
    if summary.failed or not summary.frames:
        raise Exit(1)
