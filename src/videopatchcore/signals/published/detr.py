"""DETR in ONNX Runtime. Only the first use on a machine needs PyTorch, to export it."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ...backends.runtime import onnx_session
from ...errors import needing_memory
from ...storage import cache_folder, replacing, writing_cache
from .pretrained import MOST_ENLARGED, digest_of, load_pretrained

# Raise it when the export changes, so that older ones are not reused.
EXPORT_VERSION = 1


class Detr:
    """It gives rows of x1, y1, x2, y2 in pixels, confidence and class."""

    def __init__(self, folder: Path, name: str) -> None:
        config, self._input = _configs(folder)
        self.names = {int(number): label for number, label in config["id2label"].items()}
        with needing_memory("the detector"):
            self._session = onnx_session(_exported(folder, name))

    @staticmethod
    def can_run(folder: Path) -> bool:
        try:
            config, processor = _configs(folder)
            is_usual = processor["do_resize"] and processor["do_normalize"] and processor.get("do_rescale", True)
            has_limits = {"shortest_edge", "longest_edge"} <= processor["size"].keys()
            return bool(config["model_type"] == "detr" and config["id2label"] and is_usual and has_limits)
        except OSError, ValueError, LookupError, AttributeError:
            return False  # transformers knows more ways to read a folder, and says what is wrong

    def __call__(self, picture: np.ndarray) -> np.ndarray:
        size, limits = np.array(picture.shape[1::-1]), self._input["size"]
        shortest = min(limits["shortest_edge"], round(MOST_ENLARGED * size.min()))
        width, height = (size * min(shortest / size.min(), limits["longest_edge"] / size.max()) + 1e-6).astype(int)
        resized = np.asarray(Image.fromarray(picture).resize((width, height), Image.Resampling.BILINEAR))
        mean, deviation = (
            255 * np.array(self._input[key], np.float32)[:, None, None] for key in ("image_mean", "image_std")
        )
        batch = ((resized.transpose(2, 0, 1) - mean) / deviation)[None]
        logits, boxes = (rows[0] for rows in self._session.run(None, {"pictures": batch}))

        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        scores = (odds / odds.sum(axis=1, keepdims=True))[:, :-1]  # the last class is "nothing"
        corners = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2]) * np.tile(size, 2)
        return np.column_stack([corners, scores.max(axis=1), scores.argmax(axis=1)]).astype(np.float32)


def _configs(folder: Path) -> list[dict[str, Any]]:
    return [json.loads((folder / name).read_bytes()) for name in ("config.json", "preprocessor_config.json")]


def _exported(folder: Path, name: str) -> Path:
    path = cache_folder() / f"{digest_of(folder).hex()[:24]}-detr-{EXPORT_VERSION}.onnx"
    if not path.exists():
        import torch

        from ...backends.export import to_onnx

        class Plain(torch.nn.Module):  # type: ignore[misc]
            def __init__(self) -> None:
                super().__init__()
                self.model = load_pretrained(folder, name)[1]

            def forward(self, pictures: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
                found = self.model(pictures)
                return found.logits, found.pred_boxes

        free = {2: torch.export.Dim.DYNAMIC, 3: torch.export.Dim.DYNAMIC}
        graph = to_onnx(Plain().eval(), torch.zeros((1, 3, 360, 540)), free).SerializeToString()
        with writing_cache(path.parent), replacing(path) as draft:
            draft.write_bytes(graph)
    return path
