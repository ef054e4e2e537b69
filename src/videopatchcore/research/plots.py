"""Figures as PNG files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from ..storage import replacing
from .evaluate import Evaluation

MOST_PANELS = 160


def plot_roc(evaluation: Evaluation, path: Path) -> None:
    metrics, curves = evaluation.metrics, evaluation.curves
    truth, score = np.concatenate([c.anomalous for c in curves]), np.concatenate([c.score for c in curves])
    figure = Figure((5, 5), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="0.8", linestyle="--")
    axes.plot(*roc_curve(truth, score)[:2])
    axes.set(xlabel="Normal frames flagged", ylabel="Anomalous frames flagged", aspect=1)
    title = f"{metrics['dataset']}, {_origin(metrics)}: AUROC {100 * metrics['auroc']:.1f}"
    axes.set_title(title, parse_math=False, fontsize=10)
    save(figure, path)


def plot_scores(evaluation: Evaluation, path: Path) -> None:
    panels = [(c.video, {"score": c.score}, c.anomalous) for c in evaluation.curves[:MOST_PANELS]]
    title = f"Scores against labels (shaded), {_origin(evaluation.metrics)}"
    plot_curves(panels, title, path, evaluation.metrics.get("protocol") == "deployable")


def _origin(metrics: dict[str, Any]) -> str:
    return Path(metrics["scores"]).name if "scores" in metrics else f"{metrics['protocol']} protocol"


def plot_curves(
    panels: Sequence[tuple[str, dict[str, np.ndarray], np.ndarray]], title: str, path: Path, threshold: bool = False
) -> None:
    columns = min(len(panels), 3)
    rows = -(-len(panels) // columns)
    figure = Figure((4.2 * columns, 0.7 + 1.8 * rows), layout="constrained")
    figure.suptitle(title, parse_math=False)
    figure.supxlabel("frame", fontsize=9)
    grid = figure.subplots(rows, columns, squeeze=False, sharey=True).ravel()
    for axes, (video, curves, anomalous) in zip(grid, panels, strict=False):
        frames = np.arange(len(anomalous))
        axes.fill_between(
            frames, 0, 1, where=anomalous, color="#fbdad5", lw=0, transform=axes.get_xaxis_transform()
        )
        for name, curve in curves.items():
            axes.plot(curve, label=name, linewidth=1.3)
        if threshold:
            axes.axhline(1, color="#d6321f", linestyle="--", linewidth=0.8)
        axes.set_title(Path(video).name, parse_math=False, fontsize=9)
    for axes in grid[len(panels) :]:
        axes.set_visible(False)
    if len(panels[0][1]) > 1:
        grid[0].legend(fontsize=7)
    save(figure, path)


def save(figure: Any, path: Path) -> None:
    with replacing(path) as draft:
        figure.savefig(draft, format="png", dpi=110)
