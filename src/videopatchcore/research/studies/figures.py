"""The studies whose result is a picture."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from ..plots import plot_curves, save
from ..published import Choice, Published
from .variants import MEMORIES, Memories, Videos

POINTS = 500  # of each kind


def plot_memories(
    protocol: Published,
    choice: Choice,
    names: Sequence[str],
    truths: Sequence[np.ndarray],
    shown: Sequence[str],
    path: Path,
) -> None:
    choices = {
        "spatial (PatchCore)": replace(choice, spatial_weight=1, local_weight=1),
        "temporal": replace(choice, spatial_weight=0, local_weight=1),
        "high-level": replace(choice, local_weight=0),
        "all three": choice,
    }
    cuts = np.cumsum([len(truth) for truth in truths])[:-1]
    curves = {label: np.split(protocol.scores(variant), cuts) for label, variant in choices.items()}
    places = [names.index(name) for name in shown]
    panels = [(names[at], {label: parts[at] for label, parts in curves.items()}, truths[at]) for at in places]
    plot_curves(panels, "Each memory's score against the labels (shaded), published protocol", path)


def plot_embedding(memories: Memories, test: Videos, truths: Sequence[np.ndarray], path: Path) -> None:
    """Labels are for frames, so a test clip is shown by the patch that gave it its score."""
    random = np.random.default_rng(0)
    figure = Figure((13, 4.6), layout="constrained")
    for axes, memory in zip(figure.subplots(1, 3), MEMORIES, strict=True):
        index = memories.index(memory, memories.usual)
        kinds: dict[str, list[np.ndarray]] = {
            "memory": list(random.permutation(index.bank.vectors)[:POINTS].copy())
        }
        kinds |= {"normal": [], "anomalous": []}
        for features, truth in zip(test(), truths, strict=True):
            tables, clips = memories.patches(features, memory, memories.usual, memorize=False)
            for clip in np.unique(clips):
                patches = tables[clips == clip].reshape(-1, tables.shape[2])
                kind = "anomalous" if truth[features.clip_of_frame == clip].mean() > 0.5 else "normal"
                kinds[kind].append(patches[index.outliers(patches, np.inf).argmax()].copy())
        samples = {kind: random.permutation(np.array(rows))[:POINTS] for kind, rows in kinds.items() if rows}
        axes.set(title=memory, xticks=[], yticks=[])
        if (count := sum(map(len, samples.values()))) < 4:
            continue
        embedding = TSNE(perplexity=min(30, count / 3), random_state=0)
        points = embedding.fit_transform(np.concatenate(list(samples.values())))
        for kind, rows in samples.items():
            colour, marker = {"memory": ("#2a9d5c", "*"), "normal": ("#2563d9", "o")}.get(kind, ("#d6321f", "o"))
            axes.scatter(*points[: len(rows)].T, s=12, color=colour, marker=marker, alpha=0.6, label=kind)
            points = points[len(rows) :]
        axes.legend(fontsize=8)
    save(figure, path)
