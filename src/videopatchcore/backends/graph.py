"""An encoder as a float32 ONNX graph. The default one needs no PyTorch: its graph ships without the weights."""

from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

from ..errors import VpcError
from ..extras import require_extra
from .weights import Weights, architecture_of

SHIPPED = "resnet50_clip.openai"
SHIPPED_GRAPH = Path(__file__).with_name(f"{SHIPPED}.onnx")


def require_exporter(encoder: str, *, published_input: bool) -> None:
    if published_input:
        require_extra("paper", "A paper preset")
    elif (architecture := architecture_of(encoder)) != SHIPPED:
        require_extra("paper" if "/" in architecture else "encoders", f"The encoder {encoder}")


def float_graph_of(weights: Weights, size: tuple[int, int], *, published_input: bool) -> bytes:
    if weights.architecture == SHIPPED and weights.file.suffix == ".safetensors" and not published_input:
        return _bound(weights, size)
    require_extra("encoders", f"The encoder in {weights.file}")
    from .trunk import Trunk

    return Trunk(weights, published_input=published_input).to_onnx(size, {0: "n"}).SerializeToString()


def _bound(weights: Weights, size: tuple[int, int]) -> bytes:
    """Each input after the pictures is named for a tensor in the weights file."""
    import onnx

    model = onnx.load_model_from_string(SHIPPED_GRAPH.read_bytes())
    graph, arrays = model.graph, {}
    try:
        with safe_open(weights.file, "numpy") as file:
            for wanted in graph.input[1:]:
                shape = [side.dim_value for side in wanted.type.tensor_type.shape.dim]
                arrays[wanted.name] = file.get_tensor(wanted.name).astype(np.float32).reshape(shape)
    except (SafetensorError, TypeError, ValueError) as error:
        raise VpcError(f"{weights.file} does not hold the weights of {SHIPPED}.") from error
    del graph.input[1:]
    # The runtime fuses more of a graph whose sizes it knows.
    _, height, width, _ = graph.input[0].type.tensor_type.shape.dim
    width.dim_value, height.dim_value = size

    # For int8, each batch norm has to be folded into its convolution, as the exporter does for other encoders.
    convolutions = {node.output[0]: node for node in graph.node if node.op_type == "Conv"}
    for norm in [node for node in graph.node if node.op_type == "BatchNormalization"]:
        convolution = convolutions[norm.input[0]]
        gain, shift, mean, variance = (arrays.pop(name) for name in norm.input[1:])
        factor = gain / np.sqrt(variance + onnx.helper.get_node_attr_value(norm, "epsilon"))
        arrays[convolution.input[1]] *= factor[:, None, None, None]
        arrays[norm.input[2]] = shift - mean * factor
        convolution.input.append(norm.input[2])
        convolution.output[0] = norm.output[0]
        graph.node.remove(norm)
    graph.initializer.extend(onnx.numpy_helper.from_array(array, name) for name, array in arrays.items())
    return model.SerializeToString()
