"""The studies whose result is a table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from ...signals.presets import Paper
from ..published import WEIGHTS, Choice, Published
from .features import POOLINGS
from .variants import MEMORIES, Memories, Variant

RATIOS = (0.01, 0.1, 0.25, 0.5, 0.75, 0.99)

Row = dict[str, Any]


class Tables:
    def __init__(self, memories: Memories, truths: Sequence[np.ndarray], settings: Paper, every: int) -> None:
        self._memories = memories
        self._truth = np.concatenate(truths)
        self._settings = settings
        self._every = every

    def all(self) -> dict[str, list[Row]]:
        usual, row = self._memories.usual, self._row
        return {
            "PatchCore against the full method (Fig. 4)": [
                row("spatial memory alone", spatial_weight=1, local_weight=1),
                row("all three memories"),
            ],
            "Spatial and temporal memory (Table 2)": [
                row("spatial", spatial_weight=1, local_weight=1),
                row("temporal", spatial_weight=0, local_weight=1),
                row("both", local_weight=1),
            ],
            "Channel pooling, local stream (Table 3)": [
                row(pooling, replace(usual, pooling=pooling), local_weight=1) for pooling in POOLINGS[::-1]
            ],
            "Temporal pooling, local stream (Table 4)": [
                row("average", replace(usual, queried="mean"), local_weight=1),
                row("maximum", replace(usual, memorized="max"), local_weight=1),
                row("mismatched", local_weight=1),
            ],
            "Local and global stream (Table 5)": [
                row("local", local_weight=1),
                row("global", local_weight=0),
                row("both"),
            ],
            "Coreset ratio (Tables 6 and S1)": [
                row(f"{ratio:.0%}", variant := replace(usual, ratio=ratio)) | self._cost(variant)
                for ratio in RATIOS
            ],
            "Coreset order (Table 7)": [
                row("for each video", replace(usual, over_all=False)),
                row("over all videos", replace(usual, over_all=True)),
            ],
        }

    def protocol(self, variant: Variant) -> Published:
        columns = [self._memories.searched(memory, variant).distances for memory in MEMORIES]
        return Published([np.column_stack(video) for video in zip(*columns, strict=True)], self._settings.power)

    def _row(self, name: str, variant: Variant | None = None, **fixed: float) -> Row:
        protocol = self.protocol(variant or self._memories.usual)
        grids = [[fixed[weight]] if weight in fixed else WEIGHTS for weight in ("spatial_weight", "local_weight")]
        choices = replace(Choice.of(self._settings), **fixed), protocol.search(self._truth, *grids)
        preset, searched = (float(roc_auc_score(self._truth, protocol.scores(choice))) for choice in choices)
        return {"variant": name, "auroc": preset, "auroc_searched": searched}

    def _cost(self, variant: Variant) -> Row:
        results = [self._memories.searched(memory, variant) for memory in MEMORIES]
        return {
            "memory_mb": sum(result.size_bytes for result in results) / 1e6,
            "search_fps": len(self._truth) / self._every / sum(result.seconds for result in results),
        }


def as_markdown(tables: dict[str, list[Row]]) -> str:
    columns = {
        "variant": ("Variant", "{}".format),
        "auroc": ("AUROC, preset's weights", lambda value: f"{100 * value:.1f}"),
        "auroc_searched": ("AUROC, searched", lambda value: f"{100 * value:.1f}"),
        "memory_mb": ("Memory, MB", "{:.1f}".format),
        "search_fps": ("Search, frames a second", "{:,.0f}".format),
    }
    lines = []
    for title, rows in tables.items():
        lines += [f"## {title}", "", "| " + " | ".join(columns[key][0] for key in rows[0]) + " |"]
        lines.append("|---" * len(rows[0]) + "|")
        lines += ["| " + " | ".join(columns[key][1](value) for key, value in row.items()) + " |" for row in rows]
        lines.append("")
    return "\n".join(lines)
