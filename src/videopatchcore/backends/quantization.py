"""An int8 copy of an exported encoder, with ranges taken from the user's own footage."""

import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from onnxruntime.quantization import CalibrationDataReader, QuantFormat, QuantType, quantize_static

from ..storage import writing


class _Reader(CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, pictures: Sequence[np.ndarray]) -> None:
        self._feeds = ({"pictures": picture[None].astype(np.float32)} for picture in pictures)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)


def quantize(graph: Path, pictures: Sequence[np.ndarray]) -> bytes:
    def not_advice(record: logging.LogRecord) -> bool:
        return not record.getMessage().startswith("Please ")

    # The quantizer logs advice through the root logger, and writes scratch files beside its input.
    root, quiet = logging.getLogger(), logging.NullHandler()
    root.addFilter(not_advice)
    root.addHandler(quiet)
    try:
        with tempfile.TemporaryDirectory() as folder, writing(f"scratch files to {folder}"):
            source, result = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
            source.write_bytes(graph.read_bytes())
            quantize_static(
                source,
                result,
                _Reader(pictures),
                quant_format=QuantFormat.QDQ,
                op_types_to_quantize=["Conv", "Add", "Relu", "AveragePool", "MaxPool"],
                activation_type=QuantType.QUInt8,
                per_channel=True,
                # Seven-bit weights cannot saturate on processors without VNNI, so all machines agree.
                reduce_range=True,
            )
            return result.read_bytes()
    finally:
        root.removeFilter(not_advice)
        root.removeHandler(quiet)
