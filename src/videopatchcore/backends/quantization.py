"""An int8 copy of an exported encoder, with ranges taken from the user's own footage."""

import logging
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime.quantization import (
    CalibrationDataReader,
    QuantFormat,
    QuantType,
    quantize_dynamic,
    quantize_static,
)

from ..storage import writing
from .sparse_graph import make_sparse


class _Reader(CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, pictures: Sequence[np.ndarray]) -> None:
        self._feeds = ({"pictures": picture[None].astype(np.float32)} for picture in pictures)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)


def quantize(graph: Path, pictures: Sequence[np.ndarray], *, sparse: bool) -> bytes:
    model, size = onnx.load_model_from_string(graph.read_bytes()), pictures[0].shape[1::-1]
    _widen_the_head(model.graph, size[0])
    if any(node.op_type == "Softmax" for node in model.graph.node):
        # A transformer's values have outliers that no fixed range holds.
        return _quantized(model, partial(quantize_dynamic, op_types_to_quantize=["MatMul"])).SerializeToString()
    _pool_by_convolution(model.graph)
    with_fixed_ranges = partial(
        quantize_static,
        calibration_data_reader=_Reader(pictures),
        quant_format=QuantFormat.QDQ,
        op_types_to_quantize=["Conv", "Add", "Relu", "AveragePool", "MaxPool"],
        activation_type=QuantType.QUInt8,
    )
    model = _quantized(model, with_fixed_ranges)
    if sparse:
        make_sparse(model, size)
    return model.SerializeToString()


def _pool_by_convolution(graph: onnx.GraphProto) -> None:
    """The runtime's int8 pooling goes through floats, and would take a quarter of the time."""
    weights = {tensor.name: tensor for tensor in graph.initializer}
    channels: dict[str, int] = {}
    for node in graph.node:
        attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        if node.op_type == "Conv" and node.input[1] in weights:
            channels[node.output[0]] = weights[node.input[1]].dims[0]
        elif node.op_type in ("Add", "Relu") and node.input[0] in channels:
            channels[node.output[0]] = channels[node.input[0]]
        elif node.op_type == "AveragePool" and node.input[0] in channels and _halves(attributes):
            count, name = channels[node.input[0]], f"{node.output[0]} weights"
            graph.initializer.append(numpy_helper.from_array(np.full((count, 1, 2, 2), 0.25, np.float32), name))
            inputs = [node.input[0], name]
            node.CopyFrom(helper.make_node("Conv", inputs, node.output, group=count, strides=[2, 2], pads=[0] * 4))


def _halves(pooling: dict[str, Any]) -> bool:
    return not any(pooling.get("pads", [])) and pooling["kernel_shape"] == pooling.get("strides") == [2, 2]


def _widen_the_head(graph: onnx.GraphProto, width: int) -> None:
    """The runtime is ten times as fast with a whole row of the colours' means and scales as with three."""
    for tensor in graph.initializer:
        if tensor.name in ("mean", "scale"):
            tensor.CopyFrom(
                numpy_helper.from_array(np.tile(numpy_helper.to_array(tensor), (width, 1)), tensor.name)
            )
    del graph.value_info[:]


def _quantized(model: onnx.ModelProto, quantizer: Callable[..., None]) -> onnx.ModelProto:
    def not_advice(record: logging.LogRecord) -> bool:
        return not record.getMessage().startswith("Please ")

    # The quantizer logs advice through the root logger, and writes scratch files beside its input.
    root, quiet = logging.getLogger(), logging.NullHandler()
    root.addFilter(not_advice)
    root.addHandler(quiet)
    try:
        with tempfile.TemporaryDirectory() as folder, writing(f"scratch files to {folder}"):
            source, result = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
            source.write_bytes(model.SerializeToString())
            # Seven-bit weights cannot saturate on processors without VNNI, so all machines agree.
            quantizer(source, result, per_channel=True, reduce_range=True)
            return onnx.load_model_from_string(result.read_bytes())
    finally:
        root.removeFilter(not_advice)
        root.removeHandler(quiet)
