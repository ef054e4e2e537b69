"""The encoder of one model: which weights, which input, which precision."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ..errors import UsageError, VpcError
from ..storage import cache_folder, replacing, writing_cache
from .graph import float_graph_of
from .weights import Weights, find_weights

Precision = Literal["int8", "float16", "float32"]

# Raise it when `Trunk` changes, so that older exports are not reused.
EXPORT_VERSION = 3


@dataclass(frozen=True)
class EncoderRecord:
    """All that is needed to run the same network elsewhere."""

    name: str
    revision: str | None
    sha256: str
    size: tuple[int, int]
    preprocessing: Literal["own", "bgr[-1,1]"]
    precision: Precision


@dataclass(frozen=True)
class Encoder:
    record: EncoderRecord
    int8_graph: bytes | None = field(repr=False)

    @classmethod
    def prepare(
        cls,
        name: str,
        precision: Precision | Literal["auto"],
        size: tuple[int, int],
        sample: Callable[[], Sequence[np.ndarray]],
        *,
        gpu: bool,
        as_published: bool = False,
    ) -> Encoder:
        """`sample` gives typical input pictures, and is called only for int8."""
        if precision == "auto":
            precision = "float16" if gpu else "int8"
        elif precision == "float16" and not gpu:
            raise UsageError("The precision float16 needs a CUDA GPU. Choose int8 or float32.")
        weights = find_weights(name)
        record = EncoderRecord(
            weights.architecture if weights.revision else str(Path(name).resolve()),
            weights.revision,
            weights.sha256,
            size,
            "bgr[-1,1]" if as_published and "clip" in weights.architecture else "own",
            precision,
        )
        if precision != "int8":
            return cls(record, None)
        from .quantization import quantize

        graph = cls(replace(record, precision="float32"), None).float_graph()
        return cls(record, quantize(graph, sample(), sparse=not as_published))

    @property
    def can_use_gpu(self) -> bool:
        return self.int8_graph is None

    def trunk(self) -> Any:
        from .trunk import Trunk

        return Trunk(self._weights(), published_input=self.record.preprocessing != "own")

    def _weights(self) -> Weights:
        weights = find_weights(self.record.name, self.record.revision)
        if weights.sha256 != self.record.sha256:
            raise VpcError(f"The weights of {self.record.name} are not those that the model was fitted with.")
        return weights

    def float_graph(self) -> Path:
        record = self.record
        kind = "own" if record.preprocessing == "own" else "bgr"
        path = (
            cache_folder() / f"{record.sha256[:24]}-{kind}-{record.size[0]}x{record.size[1]}-{EXPORT_VERSION}.onnx"
        )
        if not path.exists():
            graph = float_graph_of(self._weights(), record.size, published_input=kind != "own")
            with writing_cache(path.parent), replacing(path) as draft:
                draft.write_bytes(graph)
        return path
