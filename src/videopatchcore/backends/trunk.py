"""The encoder in PyTorch, cut after its stride-16 stage."""

from typing import Any

import timm
import torch

from ..errors import UsageError, VpcError
from .export import to_onnx
from .weights import Weights


class Trunk(torch.nn.Module):  # type: ignore[misc]
    """RGB from 0 to 255 (n, height, width, 3) to the stride-8 and stride-16 maps, channels last."""

    def __init__(self, weights: Weights, *, published_input: bool) -> None:
        super().__init__()
        self.stages = _stages(weights)
        config = self.stages.pretrained_cfg
        mean, deviation = config["mean"], config["std"]
        if published_input:
            mean = deviation = (0.5, 0.5, 0.5)
            # Reversing the first filters' input channels feeds BGR at no cost.
            first = self.stages.get_submodule(next(n for n, m in self.stages.named_modules() if _is_conv(m)))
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


def _is_conv(module: torch.nn.Module) -> bool:
    return isinstance(module, torch.nn.Conv2d)


def _stages(weights: Weights) -> torch.nn.Module:
    name = weights.architecture
    try:
        strides = timm.create_model(name, features_only=True).feature_info.reduction()
    except RuntimeError as error:
        raise UsageError(f"timm has no model {name!r} that gives feature maps.") from error
    if 8 not in strides or 16 not in strides:
        raise UsageError(f"The encoder must have maps of stride 8 and 16, but {name} has {sorted(set(strides))}.")
    try:
        return timm.create_model(
            name,
            pretrained=True,
            pretrained_cfg_overlay={"file": str(weights.file)},
            features_only=True,
            out_indices=(strides.index(8), strides.index(16)),
        )
    except Exception as error:  # each checkpoint format fails in its own way
        raise VpcError(f"{weights.file} does not hold the weights of {name}.") from error
