"""The folder that `vpc eval -o` writes."""

import json
import os
from pathlib import Path

import numpy as np

from ..results.folder import EVENTS_CSV, SCORES
from ..results.tables import ScoresTable, open_table
from ..storage import check_outputs, in_the_way, replacing, write_text
from .evaluate import Evaluation
from .plots import plot_roc, plot_scores

MAPS = "maps.npz"


def claim(folder: Path, *, scores: bool) -> None:
    """Refuse, before the work, if it would replace something else."""
    check_outputs(folder, "metrics.json", rb'\{\s*"dataset"', ["roc.png", "scores.png", MAPS] + [SCORES] * scores)
    if scores and (folder / EVENTS_CSV).exists() and (folder / SCORES).exists():  # as `score` leaves them
        raise in_the_way(folder / SCORES)


def write_evaluation(evaluation: Evaluation, folder: Path, *, scores: bool, maps: bool) -> None:
    videos = [curve.scores for curve in evaluation.curves]
    write_text(folder / "metrics.json", json.dumps(evaluation.metrics, indent=1))
    plot_roc(evaluation, folder / "roc.png")
    plot_scores(evaluation, folder / "scores.png")
    if scores:
        with replacing(folder / SCORES) as draft, open_table(draft) as file:
            table = ScoresTable(file, list(videos[0].levels))
            for each in videos:
                table.add(each)
        (folder / MAPS).unlink(missing_ok=True)  # they would pass for these scores' own
    if maps:
        common = os.path.commonpath([Path(each.video).absolute().parent for each in videos])
        arrays = {Path(each.video).absolute().relative_to(common).as_posix(): each.heat for each in videos}
        with replacing(folder / MAPS) as draft, draft.open("wb") as file:
            np.savez_compressed(file, **arrays)
