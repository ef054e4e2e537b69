"""From PyTorch to ONNX."""

import logging
import warnings
from typing import Any

import torch

# A model file holds its graph, which the oldest ONNX Runtime that is supported must be able to run.
OPSET = 20
IR_VERSION = 10


def to_onnx(
    network: torch.nn.Module, example: torch.Tensor, free_axes: dict[int, Any], *, optimize: bool = True
) -> Any:
    """Its one input is called `pictures`."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
            (example,),
            input_names=["pictures"],
            dynamic_shapes=(free_axes,),
            opset_version=OPSET,
            optimize=optimize,
            verbose=False,
        )
    model = program.model_proto
    model.ir_version = IR_VERSION
    # The exporter's notes hold stack traces, and so this machine's paths.
    graph = model.graph
    for item in (graph, *graph.node, *graph.value_info, *graph.initializer, *graph.input, *graph.output):
        del item.metadata_props[:]
    return model
