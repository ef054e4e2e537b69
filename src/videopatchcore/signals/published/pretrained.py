"""Any object detector that transformers can load, in PyTorch."""

import hashlib
import os
import threading
from pathlib import Path
from typing import Any

import numpy as np

from ...backends.weights import hub_file
from ...errors import VpcError

# Enlarging a small picture further shows nothing new, and costs with the area.
MOST_ENLARGED = 1.5

_FIRST_PROCESS = os.getpid()


def folder_of(name: str) -> Path:
    if (folder := Path(name)).is_dir():
        return folder
    folder = hub_file(name, "config.json").parent
    for file in ("preprocessor_config.json", "model.safetensors"):
        hub_file(name, file, folder.name)
    return folder


def digest_of(path: Path) -> bytes:
    """Of a detector's file or folder, whose JSON files hold the classes and the preprocessing."""
    digest = hashlib.sha256()
    files = (
        [path] if path.is_file() else [f for f in path.iterdir() if f.suffix in (".bin", ".json", ".safetensors")]
    )
    for file in sorted(files):
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.digest()


def load_pretrained(folder: Path, name: str) -> tuple[Any, Any]:
    """The preprocessor and the network."""
    import transformers

    _survive_a_fork()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        processor = transformers.AutoImageProcessor.from_pretrained(folder, local_files_only=True)
        model = transformers.AutoModelForObjectDetection.from_pretrained(folder, local_files_only=True)
    except (OSError, ValueError) as error:
        raise VpcError(f"{name} is not an object detector that transformers can load.") from error
    return processor, model.eval().requires_grad_(False)


class Pretrained:
    """It gives rows of x1, y1, x2, y2 in pixels, confidence and class."""

    def __init__(self, folder: Path, name: str, device: str) -> None:
        self._processor, model = load_pretrained(folder, name)
        self._model = model.to(device)
        self._lock = threading.Lock()  # PyTorch spreads one picture over all cores
        self.names: dict[int, str] = model.config.id2label

    def __call__(self, picture: np.ndarray) -> np.ndarray:
        _survive_a_fork()
        size = dict(self._processor.size)
        if size.get("shortest_edge") and size.get("longest_edge"):
            size["shortest_edge"] = min(size["shortest_edge"], round(MOST_ENLARGED * min(picture.shape[:2])))
        with self._lock:
            inputs = self._processor(picture, size=size, input_data_format="channels_last", return_tensors="pt")
            outputs = self._model(**inputs.to(self._model.device))
            found = self._processor.post_process_object_detection(outputs, 0, [picture.shape[:2]])[0]
        columns = [found[key].cpu().numpy() for key in ("boxes", "scores", "labels")]
        return np.column_stack(columns).astype(np.float32)


def _survive_a_fork() -> None:
    """In a forked child, PyTorch would wait for its parent's threads."""
    if os.getpid() != _FIRST_PROCESS:
        import torch

        torch.set_num_threads(1)
