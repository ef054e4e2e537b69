"""An int8 encoder's graph, rewritten so that it works only on given positions of the picture.

Each tensor becomes a list, with a row for each position that is worked on. Layers that look at one position take it
as it is. Before a layer that looks around, the rows are written into a table of all positions, from which its
neighbourhoods are read. The tables last from one picture to the next, and so supply what has not changed.

Besides the picture, the inputs are the tables, and `at2` to `at16` with the positions at each stride. The outputs
are the tables, and a row for each of `at16` with the features of that cell.
"""

import copy

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from .canvas import AFTER, STRIDES

QUANTIZERS = ("QuantizeLinear", "DequantizeLinear")
HEAD, TAIL = ["Sub", "Mul", "Transpose"], ["Transpose", "Transpose"]


def make_sparse(model: onnx.ModelProto, size: tuple[int, int]) -> None:
    """An encoder with other layers than those of CLIP's ResNets is left as it is."""
    kinds = [node.op_type for node in model.graph.node if node.op_type not in QUANTIZERS]
    if kinds[:3] == HEAD and sorted(kind for kind in kinds[3:] if kind not in ("Conv", "Add")) == TAIL:
        _Rewriter(model.graph, size).rewrite()


class _Rewriter:
    def __init__(self, graph: onnx.GraphProto, size: tuple[int, int]) -> None:
        self._graph = graph
        self._size = size
        self._constants = {tensor.name: tensor for tensor in graph.initializer}
        self._makers = {node.output[0]: node for node in graph.node}
        self._shapes = {graph.input[0].name: (1, 3)}  # each tensor's stride and channels
        self._nodes: list[onnx.NodeProto] = []
        self._made: set[str] = set()

    def rewrite(self) -> None:
        graph = self._graph
        ends = [self._makers[output.name] for output in graph.output]
        del graph.output[:], graph.value_info[:]
        graph.input.extend(helper.make_tensor_value_info(f"at{s}", TensorProto.INT64, [f"n{s}"]) for s in STRIDES)
        for node in graph.node:
            if shape := self._shapes.get(node.input[0]):
                self._shapes[node.output[0]] = self._convolution(node) if node.op_type == "Conv" else shape
            if node not in ends:
                self._nodes.append(node)
        self._cells(*(node.input[0] for node in ends))
        needed, nodes = {output.name for output in graph.output}, list[onnx.NodeProto]()
        for node in reversed(self._nodes):
            if node.output[0] in needed:
                needed.update(node.input)
                nodes.insert(0, copy.deepcopy(node))
        del graph.node[:]
        graph.node.extend(nodes)

    def _convolution(self, node: onnx.NodeProto) -> tuple[int, int]:
        """A square of neighbours becomes a row of them, for which the weights are in order already."""
        weights, stride = self._constants[self._makers[node.input[1]].input[0]], self._shapes[node.input[0]][0]
        side = weights.dims[2]
        step, pad = (helper.get_node_attr_value(node, key)[0] for key in ("strides", "pads"))
        if side * step > 1:
            node.input[0] = self._neighbourhoods(node.input[0], side, step, pad)
            weights.dims[2:] = 1, side * side
            groups = helper.get_node_attr_value(node, "group")
            del node.attribute[:]
            node.attribute.append(helper.make_attribute("group", groups))
        return stride * step, weights.dims[0]

    def _cells(self, fine: str, coarse: str) -> None:
        """The mean of the stride-8 map over each cell, beside the stride-16 one."""
        mean = self._add(
            "ReduceMean", [self._neighbourhoods(fine, 2, 2, 0, last=True), self._constant([2])], keepdims=0
        )
        quantized, *quantization = self._makers[coarse].input
        rows = self._add("DequantizeLinear", [self._rows(quantized, self._shapes[coarse][1]), *quantization])
        both = self._add("Concat", [self._add("Squeeze", [mean, self._constant([0])]), rows], axis=1)
        shape = ["n16", self._shapes[fine][1] + self._shapes[coarse][1]]
        self._graph.output.append(helper.make_tensor_value_info(both, TensorProto.FLOAT, shape))

    def _neighbourhoods(self, tensor: str, side: int, step: int, pad: int, *, last: bool = False) -> str:
        """1 x channels x positions x neighbours, or with the channels `last`."""
        (quantized, *quantization), (stride, channels) = self._makers[tensor].input, self._shapes[tensor]
        grid = self._size[1] // stride, self._size[0] // stride
        if (around := f"around {stride} {side} {step} {pad}") not in self._made:
            self._add(
                "Gather", [self._constant(_around(grid, side, step, pad)), f"at{stride * step}"], around, axis=1
            )
        if (table := f"all {tensor}") + AFTER not in self._made:
            self._table(table, self._rows(quantized, channels), self._shapes[tensor], quantization[1])
        read = self._add("Gather", [table + AFTER, around])
        return self._add(
            "DequantizeLinear", [read if last else self._add("Transpose", [read], perm=[0, 3, 1, 2]), *quantization]
        )

    def _table(self, name: str, rows: str, shape: tuple[int, int], zero: str) -> None:
        """It has one more row, for what lies outside the picture. That is 0 in all but the picture's own."""
        (stride, channels), outside = shape, numpy_helper.to_array(self._constants[zero])
        if stride == 1:
            self._add("Concat", [rows, self._constant(np.full((1, channels), outside))], name + AFTER, axis=0)
            return
        assert outside == 0, "only what follows a ReLU is looked around in"
        self._add(
            "ScatterND", [name, self._add("Unsqueeze", [f"at{stride}", self._constant([1])]), rows], name + AFTER
        )
        sides = [self._size[0] * self._size[1] // stride**2 + 1, channels]
        self._graph.input.append(helper.make_tensor_value_info(name, TensorProto.UINT8, sides))
        self._graph.output.append(helper.make_tensor_value_info(name + AFTER, TensorProto.UINT8, sides))

    def _rows(self, tensor: str, channels: int) -> str:
        return self._add(
            "Reshape", [self._add("Transpose", [tensor], perm=[0, 2, 3, 1]), self._constant([-1, channels])]
        )

    def _constant(self, values: np.ndarray | list[int]) -> str:
        name = f"constant {len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def _add(self, kind: str, inputs: list[str], output: str = "", **attributes: int | list[int]) -> str:
        output = output or f"{kind} {len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        self._made.add(output)
        return output


def _around(grid: tuple[int, int], side: int, step: int, pad: int) -> np.ndarray:
    """For each position of a layer's result, the rows of the table that it reads."""
    count = grid[0] * grid[1]
    numbers = np.pad(np.arange(count, dtype=np.int32).reshape(grid), pad, constant_values=count)
    return np.lib.stride_tricks.sliding_window_view(numbers, (side, side))[::step, ::step].reshape(1, -1, side**2)
