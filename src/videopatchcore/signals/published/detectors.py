"""Object detectors: a transformers model by name, or a YOLO export."""

import ast
import hashlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np

from ...backends.backend import Backend
from ...backends.runtime import onnx_session
from ...backends.weights import hub_file
from ...errors import UsageError, VpcError
from ...extras import require_extra

# An RGB picture to rows of x1, y1, x2, y2 in pixels, and confidence.
ObjectDetector = Callable[[np.ndarray], np.ndarray]

_FIRST_PROCESS = os.getpid()

YOLO_IOU = 0.45
# The first classes of COCO, for exports that do not name theirs.
COCO_NAMES = ("person", "bicycle", "car", "motorcycle", "airplane", "bus", "train", "truck")


def load_detector(name: str, classes: Sequence[str], confidence: float, backend: Backend) -> ObjectDetector:
    if name.lower().endswith(".onnx"):
        return YoloDetector(name, classes, confidence)
    return TransformersDetector(name, classes, confidence, backend.device or "cpu")


def local_digest(name: str) -> bytes | None:
    """Of a detector on disk, which can be replaced under a model as a pinned download cannot."""
    path = Path(name)
    if not path.exists():
        return None
    digest = hashlib.sha256()
    # A folder's JSON files hold the classes and the preprocessing.
    files = (
        [path] if path.is_file() else [f for f in path.iterdir() if f.suffix in (".bin", ".json", ".safetensors")]
    )
    for file in sorted(files):
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.digest()


def class_ids(wanted: Sequence[str], names: dict[int, str], detector: str) -> list[int]:
    # COCO's class goes by both names.
    known = {index: name.lower().replace("motorbike", "motorcycle") for index, name in names.items()}
    chosen = [name.lower().replace("motorbike", "motorcycle") for name in wanted]
    for name in chosen:
        if name not in known.values():
            offered = ", ".join(sorted(set(known.values()) - {"n/a"}))
            raise UsageError(f"The detector {detector} has no class {name!r}. It has: {offered}.")
    return [index for index, name in known.items() if name in chosen]


class TransformersDetector:
    def __init__(self, name: str, classes: Sequence[str], confidence: float, device: str) -> None:
        require_extra("paper", f"The detector {name}")
        import transformers

        _survive_a_fork()

        folder = Path(name)
        if not folder.is_dir():
            folder = hub_file(name, "config.json").parent
            for file in ("preprocessor_config.json", "model.safetensors"):
                hub_file(name, file, folder.name)
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            self._processor = transformers.AutoImageProcessor.from_pretrained(folder, local_files_only=True)
            model = transformers.AutoModelForObjectDetection.from_pretrained(folder, local_files_only=True)
        except (OSError, ValueError) as error:
            raise VpcError(f"{name} is not an object detector that transformers can load.") from error
        self._model = model.to(device).eval().requires_grad_(False)
        self._classes = class_ids(classes, model.config.id2label, name)
        self._confidence = confidence

    def __call__(self, picture: np.ndarray) -> np.ndarray:
        _survive_a_fork()
        size = dict(self._processor.size)
        if size.get("shortest_edge") and size.get("longest_edge"):
            # Enlarging a small picture further shows nothing new, and costs with the area.
            size["shortest_edge"] = min(size["shortest_edge"], round(1.5 * min(picture.shape[:2])))
        inputs = self._processor(picture, size=size, input_data_format="channels_last", return_tensors="pt")
        found = self._processor.post_process_object_detection(
            self._model(**inputs.to(self._model.device)), self._confidence, [picture.shape[:2]]
        )[0]
        boxes, scores, labels = (found[key].cpu().numpy() for key in ("boxes", "scores", "labels"))
        return np.column_stack([boxes, scores])[np.isin(labels, self._classes)]


def _survive_a_fork() -> None:
    """In a forked child, PyTorch would wait for its parent's threads."""
    if os.getpid() != _FIRST_PROCESS:
        import torch

        torch.set_num_threads(1)


class YoloDetector:
    def __init__(self, name: str, classes: Sequence[str], confidence: float) -> None:
        if not Path(name).is_file():
            raise VpcError(f"The detector is not at {name}.")
        try:
            self._session = onnx_session(Path(name))
            self._input = self._session.get_inputs()[0]
            _, _, height, width = self._input.shape
            self._metadata = self._session.get_modelmeta().custom_metadata_map
            names = ast.literal_eval(self._metadata.get("names", "None"))
        except Exception as error:  # the runtime's errors share no base class
            raise VpcError(f"{name} is not a YOLO detector in ONNX format.") from error
        self._name = name
        self._size = (width, height) if isinstance(width, int) and isinstance(height, int) else (640, 640)
        self._count = len(names) if names else 80
        names = names or COCO_NAMES
        self._classes = class_ids(classes, names if isinstance(names, dict) else dict(enumerate(names)), name)
        self._confidence = confidence

    def __call__(self, picture: np.ndarray) -> np.ndarray:
        size, target = np.array(picture.shape[1::-1]), np.array(self._size)
        scale = (target / size).min()
        width, height = np.round(size * scale).astype(int).tolist()
        left, top = (target - (width, height)) // 2
        canvas = np.full((*self._size[::-1], 3), 114, np.uint8)
        canvas[top : top + height, left : left + width] = cv2.resize(picture, (width, height))
        batch = (canvas.transpose(2, 0, 1)[None] / 255).astype("f2" if "16" in self._input.type else "f4")
        rows = self._decode(self._session.run(None, {self._input.name: batch})[0][0].astype(np.float32))
        rows[:, :4] = ((rows[:, :4] - (left, top, left, top)) / scale).clip(0, np.tile(size, 2))
        return rows

    def _decode(self, output: np.ndarray) -> np.ndarray:
        if output.ndim == 2 and output.shape[1] == 6 and (self._count != 1 or len(output) <= 300):
            # YOLOv10 and later, and exports with suppression inside: corners, confidence, class.
            return output[(output[:, 4] > self._confidence) & np.isin(output[:, 5], self._classes), :5]
        if output.ndim == 2 and output.shape[1] == self._count + 5:  # YOLOv5 to 7, with objectness
            boxes, scores = output[:, :4], output[:, 5:] * output[:, 4:5]
        elif output.ndim == 2 and output.shape[0] == self._count + 4:  # YOLOv8 and later
            boxes, scores = output[:4].T, output[4:].T
        else:
            raise VpcError(f"{self._name} gives {output.shape}, which is not a YOLO detector's output.")
        labels, confidence = scores.argmax(axis=1), scores.max(axis=1)
        wanted = (confidence > self._confidence) & np.isin(labels, self._classes)
        boxes, labels, confidence = boxes[wanted], labels[wanted], confidence[wanted]
        corner = boxes[:, :2] - boxes[:, 2:] / 2
        kept = cv2.dnn.NMSBoxesBatched(
            np.hstack([corner, boxes[:, 2:]]).tolist(), confidence.tolist(), labels.tolist(), 0, YOLO_IOU
        )
        return np.column_stack([corner, corner + boxes[:, 2:], confidence])[np.asarray(kept, int)]
