"""An encoder as a float32 ONNX graph. The default one needs no PyTorch: its graph ships without the weights."""

from pathlib import Path

import numpy as np
import onnxruntime
from safetensors import SafetensorError, safe_open

from ..errors import VpcError
from ..extras import require_extra
from .weights import Weights, architecture_of

SHIPPED = "resnet50_clip.openai"
SHIPPED_GRAPH = Path(__file__).with_name(f"{SHIPPED}.onnx")


def require_exporter(encoder: str, *, published_input: bool) -> None:
    if published_input:
        require_extra("paper", "A paper preset")
    elif architecture_of(encoder) != SHIPPED:
        require_extra("encoders", f"The encoder {encoder}")


def write_graph(weights: Weights, size: tuple[int, int], path: Path, *, published_input: bool) -> None:
    if weights.architecture == SHIPPED and weights.file.suffix == ".safetensors" and not published_input:
        _bind(weights, path)
        return
    require_extra("encoders", f"The encoder in {weights.file}")
    from .trunk import Trunk

    path.write_bytes(Trunk(weights, published_input=published_input).to_onnx(size, {0: "n"}).SerializeToString())


def _bind(weights: Weights, path: Path) -> None:
    """Each input after the pictures is named for a tensor in the weights file."""
    import onnx

    model = onnx.load_model_from_string(SHIPPED_GRAPH.read_bytes())
    try:
        with safe_open(weights.file, "numpy") as file:
            for wanted in model.graph.input[1:]:
                shape = [side.dim_value for side in wanted.type.tensor_type.shape.dim]
                array = file.get_tensor(wanted.name).astype(np.float32).reshape(shape)
                model.graph.initializer.append(onnx.numpy_helper.from_array(array, wanted.name))
    except (SafetensorError, TypeError, ValueError) as error:
        raise VpcError(f"{weights.file} does not hold the weights of {SHIPPED}.") from error
    del model.graph.input[1:]

    # The basic level folds each batch norm into its convolution, as int8 needs, and is the same on every machine.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(path)
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    try:
        onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    except Exception as error:  # the runtime's errors share no base class
        raise VpcError(f"Cannot write the encoder to {path.parent}: is that disk full?") from error
    # The runtime lists all the operator sets that it knows, and an older one would refuse those.
    folded = onnx.load_model_from_string(path.read_bytes())
    del folded.opset_import[:]
    folded.opset_import.extend(model.opset_import)
    path.write_bytes(folded.SerializeToString())
