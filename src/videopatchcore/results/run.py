"""One `vpc score`: from a scan to a folder of results."""

from dataclasses import dataclass, replace
from pathlib import Path

from ..engine.event import Event
from ..engine.results import sort_by_start
from ..engine.scan import Scan
from ..engine.scores import Scores
from ..progress import progress_bar
from ..storage import writing
from ..workspace import draft_folder
from .annotated import write_annotated
from .evidence import EVIDENCE, SUFFIX, write_evidence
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
            (draft / EVIDENCE).mkdir()
            for update in updates:
                if isinstance(update, Event) and update.evidence:
                    write_evidence(update.evidence, draft / EVIDENCE / f"{update.id}{SUFFIX}")
                    update = replace(update, evidence=None)
                summary.add(update)
                if isinstance(update, Scores):
                    table.add(update)
        sort_by_start(summary.events, summary.curves)
        write_events_csv(draft / EVENTS_CSV, summary.events)
        about = {"path": str(output.model), "digest": scan.digest, "preset": state.preset}
        write_events_json(draft / EVENTS_JSON, summary, threshold=scan.threshold, model=about)
        if output.report:
            with progress_bar("Writing the report", None, shown=scan.progress):
                media = Media(draft / MEDIA, state, scan.threshold, scan.scorer.backend.pool)
                media.write(summary.ranked()[:MOST_ILLUSTRATED], timelines)
                write_page(draft, summary, state, scan.threshold, lambda e: _learn_command(e, output))
        if output.annotate:
            with progress_bar("Annotating", None, shown=scan.progress):
                write_annotated(draft / ANNOTATED, scan, summary)
        return summary, publish(draft, output.folder, scored=summary.frames > 0)


def _learn_command(event: Event, output: Output) -> str:
    return vpc_command("learn", output.model, "--event", event.id, "--results", output.folder)
