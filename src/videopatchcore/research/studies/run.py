"""All of the paper's studies on one data set."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...api.model import given
from ...backends.backend import default_backend
from ...errors import InputError, UsageError
from ...progress import progress_bar
from ...signals.presets import Paper, resolve_settings
from ...storage import check_outputs, check_writable, write_text
from ...video.mask import Region
from ..datasets import open_dataset
from ..evaluate import as_the_authors_read_it
from ..matching import Matcher
from ..metrics import require_both_classes
from ..published import Choice
from .features import FeatureCache, Features
from .figures import plot_embedding, plot_memories
from .tables import Tables, as_markdown
from .variants import Memories

SHOWN_VIDEOS = 6


def run_studies(
    dataset: Path,
    folder: Path,
    *,
    labels: Path | None,
    every: int,
    curves: Sequence[str],
    ignore: Sequence[Region],
    fps: float | None,
    boxes: Path | None,
    preset: str = "paper",
    **overrides: Any,
) -> str:
    """Write studies.md, studies.json and two figures, and return the first."""
    settings, options = resolve_settings(preset, overrides), given(boxes=boxes)
    if not isinstance(settings, Paper):
        raise UsageError("The studies need one of the paper presets.")
    data = as_the_authors_read_it(open_dataset(dataset, labels, fps))
    names = [video.name for video in data.test]
    shown = [Matcher(data.test).find(name, "--curves").name for name in curves] or names[:SHOWN_VIDEOS]
    settings.check(options)
    if refused := settings.refusals(data.train + data.test, options):
        raise InputError(" ".join(list(refused.values())[:5]))
    check_outputs(folder, "studies.json", rb'\{\s*"dataset"', ["studies.md", "memories.png", "tsne.png"])
    check_writable(folder / "features" / "probe")

    backend = default_backend()
    cache = FeatureCache(folder / "features", settings, data.train, ignore, backend, options, every)
    total_s = sum(video.header().duration_s or 0 for video in data.train + data.test)
    with progress_bar("Extracting", total_s or None, shown=True) as advance:
        files = [cache.file_of(video, advance) for video in data.train + data.test]

    def train() -> Iterator[Features]:
        return map(Features.load, files[: len(data.train)])

    def test() -> Iterator[Features]:
        return map(Features.load, files[len(data.train) :])

    truths = [data.labels[name].of(each.frames, each.times_s) for name, each in zip(names, test(), strict=True)]
    require_both_classes(np.concatenate(truths))
    with progress_bar("Studying", None, shown=True):
        memories = Memories(train, test, settings, backend)
        tables = Tables(memories, truths, settings, every)
        results = tables.all()

    record = cache.basis.encoder.record
    about = {
        "dataset": data.kind,
        "labels": data.label_set,
        "protocol": "published",
        "preset": preset,
        "every": every,
    }
    write_text(
        folder / "studies.json",
        json.dumps(about | {"settings": settings.model_dump(), "studies": results}, indent=1),
    )
    text = (
        f"# Studies on {data.kind}\n\nLabels: {data.label_set}. "
        f"Preset {preset}, {record.name} in {record.precision}, "
        f"{f'one clip in {every}' if every > 1 else 'every clip'}. Micro AUROC under the published protocol; "
        f"'searched' picks weights and sigma against the test labels.\n\n{as_markdown(results)}"
    )
    write_text(folder / "studies.md", text)
    with progress_bar("Drawing", None, shown=True):
        plot_memories(
            tables.protocol(memories.usual), Choice.of(settings), names, truths, shown, folder / "memories.png"
        )
        plot_embedding(memories, test, truths, folder / "tsne.png")
    return text
