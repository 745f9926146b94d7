"""Frozen weights that are kept in fp8, or in RAM, and made ready each time that their layer runs.

diffusers' layerwise casting knows no scales, and accelerate's offloading empties CUDA's cache after every tensor.
"""

import torch
from torch.nn.utils.parametrize import register_parametrization

_FP8 = torch.float8_e4m3fn


class _Restore(torch.nn.Module):
    def __init__(self, scale: float, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__()
        self.scale, self.device, self.dtype = scale, device, dtype

    def forward(self, stored: torch.Tensor) -> torch.Tensor:
        weight = stored.to(self.device).to(self.dtype)  # In this order, the smaller form is what travels.
        return weight if self.scale == 1 else weight * self.scale


def keep_stored(layer: torch.nn.Module, stored: torch.Tensor, scale: float, device: torch.device) -> None:
    """From now on, `layer.weight` is `stored` times `scale`, on `device` and in the type that the layer has now."""
    restore = _Restore(scale, device, layer.get_parameter("weight").dtype)
    layer.weight = torch.nn.Parameter(stored, requires_grad=False)
    register_parametrization(layer, "weight", restore, unsafe=True)


def as_fp8(weight: torch.Tensor) -> tuple[torch.Tensor, float]:
    """With the scale that makes full use of fp8's range."""
    scale = float(weight.abs().max()) / torch.finfo(_FP8).max or 1.0
    return (weight.float() / scale).to(_FP8), scale
