"""Object detectors: a transformers model by name, or a YOLO export."""

import ast
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np

from ...backends.backend import Backend
from ...backends.runtime import onnx_session
from ...errors import UsageError, VpcError
from ...extras import require_extra
from .detr import Detr
from .pretrained import Pretrained, digest_of, folder_of

# An RGB picture to rows of x1, y1, x2, y2 in pixels, and confidence.
ObjectDetector = Callable[[np.ndarray], np.ndarray]

YOLO_IOU = 0.45
# The first classes of COCO, for exports that do not name theirs.
COCO_NAMES = ("person", "bicycle", "car", "motorcycle", "airplane", "bus", "train", "truck")


def load_detector(name: str, classes: Sequence[str], confidence: float, backend: Backend) -> ObjectDetector:
    if name.lower().endswith(".onnx"):
        return YoloDetector(name, classes, confidence)
    require_extra("paper", f"The detector {name}")
    folder, device = folder_of(name), backend.device
    network = (
        Detr(folder, name) if not device and Detr.can_run(folder) else Pretrained(folder, name, device or "cpu")
    )
    wanted = class_ids(classes, network.names, name)

    def detect(picture: np.ndarray) -> np.ndarray:
        rows = network(picture)
        return rows[(rows[:, 4] > confidence) & np.isin(rows[:, 5], wanted), :5]

    return detect


def local_digest(name: str) -> bytes | None:
    """Of a detector on disk, which can be replaced under a model as a pinned download cannot."""
    return digest_of(Path(name)) if Path(name).exists() else None


def class_ids(wanted: Sequence[str], names: dict[int, str], detector: str) -> list[int]:
    # COCO's class goes by both names.
    known = {index: name.lower().replace("motorbike", "motorcycle") for index, name in names.items()}
    chosen = [name.lower().replace("motorbike", "motorcycle") for name in wanted]
    for name in chosen:
        if name not in known.values():
            offered = ", ".join(sorted(set(known.values()) - {"n/a"}))
            raise UsageError(f"The detector {detector} has no class {name!r}. It has: {offered}.")
    return [index for index, name in known.items() if name in chosen]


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
