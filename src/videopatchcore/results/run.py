"""One `vpc score`: from a scan to a folder of results."""

import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from ..commands import vpc_command
from ..engine.event import Event
from ..engine.results import sort_by_start
from ..engine.scan import Scan
from ..engine.scores import Scores
from ..progress import progress_bar
from ..storage import writing
from ..workspace import draft_folder
from .annotated import write_annotated
from .description import details_of, summary_of
from .evidence import SUFFIX, write_evidence
from .folder import ANNOTATED, EVENTS_CSV, EVENTS_JSON, EVIDENCE, MEDIA, PAGE, SCORES, claim, publish
from .illustrated import Files, clip_stretch, illustrate
from .overview import overview_of
from .page import render_page
from .store import EventStore, Stored
from .summary import Summary
from .tables import ScoresTable, open_table, write_events_csv, write_events_json


@dataclass(frozen=True)
class Output:
    folder: Path
    model: Path
    report: bool = True
    annotate: bool = False


def write_results(scan: Scan, output: Output) -> tuple[Summary, Path | None]:
    """If nothing could be scored, it also returns where the earlier results were set aside."""
    state, summary = scan.scorer.state, Summary()
    inputs = [Path(entry.video.name) for timeline in scan.timelines for entry in timeline.entries]
    claim(output.folder, inputs, report=output.report, annotate=output.annotate)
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
        media: dict[str, Files] = {}
        if output.report:
            with progress_bar("Writing the report", None, shown=scan.progress):
                media = illustrate(draft / MEDIA, summary.ranked(), scan)
        if output.annotate:
            with progress_bar("Annotating", None, shown=scan.progress):
                write_annotated(draft / ANNOTATED, scan, summary)
        return summary, _publish(draft, list(_stored(summary, media, scan, output)), summary, scan, output)


def _stored(summary: Summary, media: dict[str, Files], scan: Scan, output: Output) -> Iterator[Stored]:
    cameras = {
        e.video.name: timeline.entries[0].video.name for timeline in scan.timelines for e in timeline.entries
    }
    taught = scan.scorer.state.taught_events
    counts: Counter[str] = Counter()
    for event in summary.events:
        counts[event.id] += 1
        id = event.id if counts[event.id] == 1 else f"{event.id}-{counts[event.id]}"
        files = {kind: f"{MEDIA}/{path.name}" for kind, path in media.get(event.id, {}).items()}
        files["evidence"] = f"{EVIDENCE}/{event.id}{SUFFIX}"
        details = details_of(event, clip_stretch(event)) | {"despite_lesson": event.id in taught}
        model = str(output.model.resolve())
        yield Stored(id, "score", cameras[event.video], model, "ended", summary_of(event), details, files)


def _publish(draft: Path, found: list[Stored], summary: Summary, scan: Scan, output: Output) -> Path | None:
    """In one transaction, so that a verdict that is given meanwhile is not lost."""
    overview = overview_of(summary, scan)
    with closing(EventStore(output.folder)) as store, store.database.transaction():
        store.follow_lessons(str(output.model.resolve()), scan.scorer.state.taught_events)
        events = _with_verdicts(found, store, draft)
        if output.report:
            commands = {
                "learn": vpc_command("learn", output.model, "--results", output.folder, "--event"),
                "review": vpc_command("review", output.folder),
            }
            page = render_page({"run": overview, "events": [event.shown() for event in events], **commands})
            (draft / PAGE).write_text(page, "utf-8")
        store.clear("score")
        for event in events:
            store.put(event)
        store.set_note("run", overview)
        return publish(draft, output.folder, scored=summary.frames > 0)


def _with_verdicts(found: list[Stored], store: EventStore, draft: Path) -> list[Stored]:
    """An event that was judged stays, with its files, whether or not it was found again."""
    events = {event.id: event for event in found}
    for old in store.judged("score"):
        new, kept = events.get(old.id, replace(old, state="earlier", files={})), {}
        for kind in old.files.keys() - new.files.keys():
            if path := store.file(old, kind):
                kept[kind] = f"{EVIDENCE if kind == 'evidence' else MEDIA}/{path.name}"
                (draft / kept[kind]).parent.mkdir(exist_ok=True)
                shutil.copyfile(path, draft / kept[kind])
        events[old.id] = replace(new, files=new.files | kept, verdict=old.verdict, taught_by=old.taught_by)
    return list(events.values())
