"""The results folder. Earlier results are replaced only once the new ones are complete."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError, VpcError
from ..model.api import load, threshold_for
from ..model.results import Scores
from ..progress import progress_bar
from ..storage import check_writable, writing
from ..threads import spread
from ..video.inputs import OURS, find_videos
from ..video.source import Video
from ..workspace import draft_folder
from .annotated import write_annotated
from .report.media import MOST_ILLUSTRATED, Media
from .report.page import MEDIA, PAGE, write_page
from .summary import Summary
from .tables import open_table, scores_header, scores_rows, write_events_csv, write_events_json
from .wording import command_line

ANNOTATED = "annotated"


@dataclass(frozen=True)
class Job:
    """One `vpc score`."""

    model: Path
    videos: Sequence[str]
    folder: Path
    sensitivity: float = 1.0
    fps: float | None = None
    boxes: Path | None = None
    save_boxes: Path | None = None
    report: bool = True
    annotate: bool = False
    ray: str | None = None

    def learn_command(self, start_s: float, end_s: float, video: str) -> str:
        words: list[str | Path] = [
            "vpc",
            "learn",
            self.model,
            Path(video),
            "--from",
            str(start_s),
            "--to",
            str(end_s),
        ]
        if self.fps:
            words += ["--fps", str(self.fps)]
        if boxes := self.boxes or self.save_boxes:
            words += ["--boxes", boxes]
        return command_line(*words)


def score_to_folder(job: Job) -> Summary:
    threshold = threshold_for(job.sensitivity)
    model = load(job.model)
    check_writable(job.folder / "scores.csv")
    for name in [MEDIA] * job.report + [ANNOTATED] * job.annotate:
        if (job.folder / name).exists() and not (job.folder / name / OURS).exists():
            raise VpcError(
                f"{job.folder / name} is in the way, and is not from an earlier run: choose another folder."
            )
    videos, _ = find_videos(job.videos, job.fps, model.fps)
    scan = model.scan(
        job.videos,
        fps=job.fps,
        sensitivity=job.sensitivity,
        boxes=job.boxes,
        save_boxes=job.save_boxes,
        ray=job.ray,
        progress=True,
    )
    summary = Summary()
    with writing(f"the results to {job.folder}"), scan as updates, draft_folder(job.folder) as draft:
        with open_table(draft / "scores.csv") as table:
            table.write(scores_header(list(model.state.banks)))
            for update in updates:
                summary.add(update)
                if isinstance(update, Scores):
                    table.write(scores_rows(update))
        if not summary.frames and (job.folder / "scores.csv").exists():
            return summary
        write_events_csv(draft / "events.csv", summary.events)
        about = {"path": str(job.model), "digest": model.digest, "preset": model.state.preset}
        write_events_json(
            draft / "events.json",
            summary.events,
            summary.failed,
            summary.unseen,
            threshold=threshold,
            model=about,
        )
        if job.report:
            with progress_bar("Writing the report", None, shown=True):
                Media(draft / MEDIA, model.state, threshold).write(summary.ranked()[:MOST_ILLUSTRATED], videos)
                write_page(draft, summary, model.state, threshold, job.learn_command)
        if job.annotate:
            with progress_bar("Annotating", None, shown=True):
                _annotate(
                    draft / ANNOTATED, [video for video in videos if video.name in summary.timelines], summary
                )
        _publish(draft, job.folder)
    return summary


def _annotate(folder: Path, videos: list[Video], summary: Summary) -> None:
    def annotate(numbered: tuple[int, Video]) -> None:
        number, video = numbered
        stem = re.sub(r"[^\w.-]+", "_", Path(video.name).stem)[:60]
        events = [event for event in summary.events if event.video == video.name]
        # A video that failed midway has been reported, and its copy ends there too.
        with suppress(InputError):
            write_annotated(video, events, folder / f"{number}-{stem}.mp4")

    folder.mkdir()
    spread(annotate, list(enumerate(videos, 1)))


def _publish(draft: Path, folder: Path) -> None:
    """Only renames, so that it cannot run out of space halfway. What is displaced goes with the draft."""
    entries = list(draft.iterdir())
    for entry in entries:
        if entry.is_dir():
            (entry / OURS).touch()
    # An earlier page would contradict the new tables, even when no new one was asked for.
    if (folder / MEDIA / OURS).exists():
        (folder / PAGE).unlink(missing_ok=True)
        (folder / MEDIA).rename(draft / "earlier-media")
    for entry in entries:
        if entry.is_dir() and (folder / entry.name).exists():
            (folder / entry.name).rename(draft / f"earlier-{entry.name}")
        entry.replace(folder / entry.name)
