"""The encoder in PyTorch: a convolutional network cut after its stride-16 stage, or a vision transformer."""

import json
from typing import Any

import timm
import torch
import torch.nn.functional as F

from ..errors import UsageError, VpcError
from ..extras import require_extra
from .canvas import CELL
from .export import to_onnx
from .weights import Weights

# A transformer's two maps come from the blocks at these shares of its depth.
DEPTHS = (0.5, 0.75)


class Trunk(torch.nn.Module):  # type: ignore[misc]
    """RGB from 0 to 255 (n, height, width, 3) to the stride-8 and stride-16 maps, channels last."""

    def __init__(self, weights: Weights, *, published_input: bool) -> None:
        super().__init__()
        self.stages, self.channels, (mean, deviation) = (_of_timm if weights.is_timm else _of_transformers)(weights)
        if published_input:
            mean = deviation = (0.5, 0.5, 0.5)
            # Reversing the first filters' input channels feeds BGR at no cost.
            first = next(module for module in self.stages.modules() if isinstance(module, torch.nn.Conv2d))
            first.weight.data = first.weight.data.flip(1)
        self.register_buffer("mean", 255 * torch.tensor(mean))
        self.register_buffer("scale", 1 / (255 * torch.tensor(deviation)))
        self.eval().requires_grad_(False)

    def forward(self, pictures: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        scaled = (pictures.to(self.mean.dtype) - self.mean) * self.scale
        layer2, layer3 = self.stages(scaled.permute(0, 3, 1, 2))
        return layer2.permute(0, 2, 3, 1), layer3.permute(0, 2, 3, 1)

    def to_onnx(self, size: tuple[int, int], free_axes: dict[int, Any], *, optimize: bool = True) -> Any:
        return to_onnx(self, torch.zeros((2, size[1], size[0], 3)), free_axes, optimize=optimize)


class _Transformer(torch.nn.Module):  # type: ignore[misc]
    """The picture is resized so that a patch is a cell. Its maps have one stride, so the first is enlarged."""

    def __init__(self, network: torch.nn.Module, patch: int) -> None:
        super().__init__()
        self.network = network
        self._patch = patch

    def forward(self, pictures: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        size = [side // CELL * self._patch for side in pictures.shape[2:]]
        maps = self.network(F.interpolate(pictures, size, mode="bilinear"))
        earlier, later = getattr(maps, "feature_maps", maps)
        return F.interpolate(earlier, scale_factor=2), later


# The network, the channels of both maps, and the mean and deviation of its input.
Stages = tuple[torch.nn.Module, int, tuple[Any, Any]]


def _of_timm(weights: Weights) -> Stages:
    name = weights.architecture
    try:
        strides = [stage["reduction"] for stage in timm.create_model(name, features_only=True).feature_info.info]
    except RuntimeError as error:
        raise UsageError(f"timm has no model {name!r} that gives feature maps.") from error
    is_transformer = len(set(strides)) == 1
    if is_transformer:
        options = {"out_indices": [round(depth * len(strides)) - 1 for depth in DEPTHS], "dynamic_img_size": True}
    elif 8 in strides and 16 in strides:
        options = {"out_indices": [strides.index(8), strides.index(16)]}
    else:
        raise UsageError(f"The encoder must have maps of stride 8 and 16, but {name} has {sorted(set(strides))}.")
    try:
        overlay = {"file": str(weights.file)}
        network = timm.create_model(name, True, pretrained_cfg_overlay=overlay, features_only=True, **options)
    except Exception as error:  # each checkpoint format fails in its own way
        raise VpcError(f"{weights.file} does not hold the weights of {name}.") from error
    config, channels = network.pretrained_cfg, sum(network.feature_info.channels())
    return (
        _Transformer(network, strides[0]) if is_transformer else network,
        channels,
        (config["mean"], config["std"]),
    )


def _of_transformers(weights: Weights) -> Stages:
    require_extra("paper", f"The encoder {weights.architecture}")
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    folder = weights.file.parent
    try:
        config = transformers.AutoConfig.from_pretrained(folder, local_files_only=True)
        blocks = [round(depth * config.num_hidden_layers) for depth in DEPTHS]
        # `AutoBackbone` would ask the hub about the folder's name.
        kind = transformers.MODEL_FOR_BACKBONE_MAPPING[type(config)]
        network = kind.from_pretrained(folder, out_indices=blocks, local_files_only=True)
        inputs = json.loads((folder / "preprocessor_config.json").read_bytes())
        return (
            _Transformer(network, config.patch_size),
            2 * config.hidden_size,
            (inputs["image_mean"], inputs["image_std"]),
        )
    except (OSError, ValueError, AttributeError, KeyError) as error:
        raise UsageError(
            f"{folder} holds no vision transformer that transformers can load as a backbone."
        ) from error
