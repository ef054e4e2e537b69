"""The results folder. Only our own files are replaced, and only once the new ones are complete."""

import re
from collections.abc import Iterable
from pathlib import Path

from ..errors import VpcError
from ..storage import check_writable, in_the_way, starts_with
from ..video.inputs import OURS
from .database import STORE, Database

SCORES, EVENTS_CSV, EVENTS_JSON, PAGE = "scores.csv", "events.csv", "events.json", "report.html"
MEDIA, EVIDENCE, ANNOTATED, EARLIER = "report-media", "evidence", "annotated", "earlier"

# How each file begins, as this or an earlier version wrote it. A column that a user has added makes it theirs.
_FILES = {
    SCORES: rb"video,frame,time_s,score,[\w,]*\bcamera[\w,]*\r?\n",
    EVENTS_CSV: rb"video,start_s,end_s,first_frame,[\w,]*,y2(,id,start,end,end_video,peak_video(,settled)?)?\r?\n",
    EVENTS_JSON: rb'\{\r?\n "events": \[(\],\r?\n "failed"|\r?\n  \{\r?\n   "video")',
    PAGE: rb"(?s).*videopatchcore</title>",
}
# In each of our folders, a marker lists our files. That of release 0.2.0 is empty, so there the names tell.
_FOLDERS = {
    MEDIA: r"[1-9]\d{0,2}(-(thumb|heat|region|normal)\.jpg|\.mp4)",
    ANNOTATED: r"[1-9]\d{0,2}-[\w.-]+\.mp4",
    EVIDENCE: r"[0-9a-f]{12}\.safetensors",
}


def claim(folder: Path, inputs: Iterable[Path], *, report: bool, annotate: bool) -> None:
    """Refuse, before the work, if the results would take the place of something else."""
    check_writable(folder / SCORES)
    for name in [SCORES, EVENTS_CSV, EVENTS_JSON, EVIDENCE] + [PAGE, MEDIA] * report + [ANNOTATED] * annotate:
        if (folder / name).exists() and not _is_ours(folder / name):
            raise in_the_way(folder / name)
    if (folder / STORE).exists():
        Database(folder).close()
    replaced = [(folder / name).resolve() for name in (*_FOLDERS, EARLIER) if _is_ours(folder / name)]
    for path in inputs:
        if any(path.resolve().is_relative_to(place) for place in replaced):
            raise VpcError(f"{path} is among the results that this run would replace: choose another folder.")


def publish(draft: Path, folder: Path, *, scored: bool) -> Path | None:
    """Only renames, so that it cannot run out of space halfway. What is displaced goes with the draft.

    If nothing could be scored, the last real results are set aside instead, and it returns where.
    """
    new = list(draft.iterdir())
    for entry in new:
        if entry.is_dir():
            _mark(entry)
    earlier = folder / EARLIER
    keep = not scored and _holds_scores(folder)
    if keep and earlier.exists() and not _is_ours(earlier):
        raise VpcError(
            f"Nothing could be scored, and {earlier} is in the way: {folder} holds an earlier run's results."
        )
    if _is_ours(earlier) and (scored or keep):
        _move_ours(earlier, draft / "displaced-earlier")
        _remove_if_empty(earlier)
    # All that is ours goes, even where nothing takes its place: it would contradict the new tables.
    _move_ours(folder, earlier if keep else draft / "displaced")
    for entry in new:
        if entry.is_dir() and (folder / entry.name).exists():
            for file in entry.iterdir():
                file.replace(folder / entry.name / file.name)
        else:
            entry.replace(folder / entry.name)
    return earlier if _is_ours(earlier) and not scored else None


def _mark(folder: Path) -> None:
    names = [file.name for file in folder.iterdir() if file.name != OURS]
    (folder / OURS).write_text("\n".join(["# Files that the next run replaces:", *names]), "utf-8")


def _is_ours(path: Path) -> bool:
    return starts_with(path, _FILES[path.name]) if path.name in _FILES else (path / OURS).exists()


def _holds_scores(folder: Path) -> bool:
    return starts_with(folder / SCORES, _FILES[SCORES] + rb".")


def _move_ours(folder: Path, target: Path) -> None:
    """Users' own files stay where they are, even inside our folders."""
    target.mkdir(exist_ok=True)
    (target / OURS).touch()
    for name in _FILES:
        if _is_ours(folder / name):
            (folder / name).replace(target / name)
    for name, pattern in _FOLDERS.items():
        if _is_ours(folder / name):
            (target / name).mkdir(exist_ok=True)
            listed = set((folder / name / OURS).read_text("utf-8").splitlines())
            for file in list((folder / name).iterdir()):
                if file.name in listed if listed else re.fullmatch(pattern, file.name):
                    file.replace(target / name / file.name)
            _mark(target / name)
            _remove_if_empty(folder / name)


def _remove_if_empty(folder: Path) -> None:
    if [entry.name for entry in folder.iterdir()] == [OURS]:
        (folder / OURS).unlink()
        folder.rmdir()
