"""One `vpc score`: from a scan to a folder of results."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..engine.event import Event
from ..engine.scan import Scan
from ..engine.scores import Scores
from ..progress import progress_bar
from ..storage import writing
from ..video.timeline import Timeline
from ..workspace import draft_folder
from .annotated import write_annotated
from .folder import ANNOTATED, EVENTS_CSV, EVENTS_JSON, MEDIA, SCORES, claim, publish
from .report.media import MOST_ILLUSTRATED, Media
from .report.page import write_page
from .summary import Summary
from .tables import ScoresTable, open_table, write_events_csv, write_events_json
from .wording import vpc_command


@dataclass(frozen=True)
class Output:
    folder: Path
    model: Path
    report: bool = True
    annotate: bool = False
    learn_options: Sequence[str | Path] = ()  # with which `vpc learn` reads the footage as this run did


def write_results(scan: Scan, output: Output) -> tuple[Summary, Path | None]:
    """If nothing could be scored, it also returns where the earlier results were set aside."""
    state, summary = scan.scorer.state, Summary()
    timelines = {entry.video.name: timeline for timeline in scan.timelines for entry in timeline.entries}
    claim(output.folder, map(Path, timelines), report=output.report, annotate=output.annotate)
    with (
        writing(f"the results to {output.folder}"),
        scan.updates() as updates,
        draft_folder(output.folder) as draft,
    ):
        with open_table(draft / SCORES) as file:
            table = ScoresTable(file, state.names)
            for update in updates:
                summary.add(update)
                if isinstance(update, Scores):
                    table.add(update)
        write_events_csv(draft / EVENTS_CSV, summary.events)
        about = {"path": str(output.model), "digest": scan.digest, "preset": state.preset}
        write_events_json(draft / EVENTS_JSON, summary, threshold=scan.threshold, model=about)
        if output.report:
            with progress_bar("Writing the report", None, shown=scan.progress):
                media = Media(draft / MEDIA, state, scan.threshold, scan.scorer.backend.pool)
                media.write(summary.ranked()[:MOST_ILLUSTRATED], timelines)
                write_page(
                    draft, summary, state, scan.threshold, lambda e: _learn_command(e, timelines[e.video], output)
                )
        if output.annotate:
            with progress_bar("Annotating", None, shown=scan.progress):
                write_annotated(draft / ANNOTATED, scan, summary)
        return summary, publish(draft, output.folder, scored=summary.frames > 0)


def _learn_command(event: Event, timeline: Timeline, output: Output) -> str:
    """One for each video that the event lies in."""
    names = [entry.video.name for entry in timeline.entries] if event.end_video else [event.video]
    commands = []
    for name in names[names.index(event.video) : names.index(event.end_video or event.video) + 1]:
        words: list[str | Path] = ["learn", output.model, Path(name)]
        if name == event.video:
            words += ["--from", str(math.floor(event.start_s * 100) / 100)]
        if name == (event.end_video or event.video):
            words += ["--to", str(math.ceil(event.end_s * 100) / 100)]
        commands.append(vpc_command(*words, *output.learn_options))
    return " && ".join(commands)
