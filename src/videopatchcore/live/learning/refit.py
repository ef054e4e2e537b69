"""Fitting a model on a course's sample. It runs as a process of its own, which leaves the cameras their time."""

import json
import os
import sys
import threading
from pathlib import Path

from ...backends.backend import default_backend
from ...errors import VpcError
from ...fitting.extension import extended
from ...fitting.fit import Fit
from ...fitting.replacing import with_lessons_of
from ...model.file import locked, read_model, replaced_model, write_model
from ...model.lessons import lessons_in, with_lessons
from ...signals.presets import DEFAULT_PRESET, PRESETS
from ...video.clock import Clock
from .course import Course, folder_of


def refit(model: Path, numbers: list[int], seen_s: float) -> None:
    course, backend = Course.resumed(folder_of(model)), default_backend()
    assert course
    sample = course.pieces.timeline([piece for piece in course.pieces.kept if piece.number in numbers])
    if course.plan.base:
        state = extended(read_model(course.base_file), sample, seen_s, backend)
    else:
        fit = Fit(DEFAULT_PRESET, PRESETS[DEFAULT_PRESET], (), Clock(), backend, {}, ray=None, progress=False)
        state = fit.of_sample(sample, seen_s)
    with locked(model):
        if earlier := replaced_model(model):
            if not course.belongs_to(earlier):
                raise VpcError(f"{model} was fitted on other footage in the meantime, and is not replaced.")
            if course.plan.base:
                state = with_lessons(state, lessons_in(earlier), after=earlier)
            else:
                state = with_lessons_of(earlier, state, model, backend, {}, progress=False)
        write_model(state, model)


def _end_with_the_watch() -> None:
    """Its end of the pipe closes however it dies."""
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    job = json.loads(sys.stdin.readline())
    threading.Thread(target=_end_with_the_watch, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(15)
    try:
        refit(Path(job["model"]), job["pieces"], job["seen_s"])
    except VpcError as error:
        print(json.dumps(str(error)))
        sys.exit(1)
