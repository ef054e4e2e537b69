"""Writes the default encoder's graph without its weights, which the package ships in place of PyTorch.

Run `python scripts/default_graph.py` with the `encoders` extra, whenever `Trunk` changes.
"""

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from safetensors.numpy import load_file

from videopatchcore.backends.graph import SHIPPED, SHIPPED_GRAPH
from videopatchcore.backends.trunk import Trunk
from videopatchcore.backends.weights import find_weights


def main():
    weights = find_weights(SHIPPED)
    sizes = {0: torch.export.Dim("n"), 1: 16 * torch.export.Dim("rows"), 2: 16 * torch.export.Dim("columns")}
    # Optimizing would fold the weights into one another, and they would no longer be the hub's.
    model = Trunk(weights, published_input=False).to_onnx((96, 64), sizes, optimize=False)
    drop_zero_biases(model.graph)
    hub = load_file(weights.file)

    renamed = {}
    for tensor in list(model.graph.initializer):
        # timm flattens "stem.conv1" to "stem_conv1" when it cuts a network into stages.
        name = tensor.name.removeprefix("stages.").replace("_", ".", 1)
        if name in hub:
            np.testing.assert_array_equal(numpy_helper.to_array(tensor), hub[name])
            renamed[tensor.name] = name
            model.graph.input.append(helper.make_tensor_value_info(name, tensor.data_type, tensor.dims))
            model.graph.initializer.remove(tensor)
    for node in model.graph.node:
        node.input[:] = [renamed.get(name, name) for name in node.input]
    del model.graph.value_info[:]

    onnx.checker.check_model(model, full_check=True)
    SHIPPED_GRAPH.write_bytes(model.SerializeToString())
    print(f"Wrote {SHIPPED_GRAPH}, which takes {len(renamed)} tensors from the hub's file.")


def drop_zero_biases(graph):
    """The exporter computes them from each input, which would keep the batch norms from being folded."""
    made_by = {name: node for node in graph.node for name in node.output}
    for node in graph.node:
        if node.op_type == "Conv" and node.input[-1] in made_by:
            assert made_by[node.input.pop()].op_type == "Expand"
    needed = {output.name for output in graph.output}
    for node in reversed(list(graph.node)):
        if needed & set(node.output):
            needed |= set(node.input)
        else:
            graph.node.remove(node)


if __name__ == "__main__":
    main()
