"""diffusers' Wan transformer, from local files."""

from typing import Any

import torch
from diffusers import WanTransformer3DModel
from diffusers.loaders.single_file_utils import convert_wan_transformer_to_diffusers

from ..models.networks import building_for_checkpoint, load_strictly, read_weights
from .model_files import WanFiles


def build_wan(config: dict[str, Any], dtype: torch.dtype) -> Any:
    """Without weights. The few parts that diffusers keeps in float32 stay so."""
    with building_for_checkpoint():
        model: Any = WanTransformer3DModel.from_config(config)
    for name, parameter in model.named_parameters():
        if not set(name.split(".")) & set(model._keep_in_fp32_modules):
            parameter.data = parameter.data.to(dtype)
    return model


def load_wan(source: WanFiles, dtype: torch.dtype = torch.float32) -> Any:
    """Frozen, on the CPU. `from_single_file` would ask the hub for a config, and only warn of missing tensors."""
    weights = {name: tensor for file in source.files for name, tensor in read_weights(file).items()}
    if (prefix := source.prefix) is not None:
        own = {name.removeprefix(prefix): tensor for name, tensor in weights.items() if name.startswith(prefix)}
        weights = convert_wan_transformer_to_diffusers(own)
    model = build_wan(source.config, dtype)
    load_strictly(model, weights, f"'{source.name}' is not a whole Wan 2.1 model. Download it again.")
    return model


def flow(model: Any, noisy: torch.Tensor, time: torch.Tensor, context: torch.Tensor) -> torch.Tensor:
    """The model's estimate of noise - x0, in float32. `time` (B,) runs from 0 to 1, and is never rounded."""
    dtype = model.patch_embedding.weight.dtype
    frames, height, width = noisy.shape[2:]
    padded = torch.nn.functional.pad(noisy, (0, width % 2, 0, height % 2, 0, 0), "circular")  # As ComfyUI does.
    with torch.autocast(noisy.device.type, dtype, enabled=dtype != torch.float32):
        output = model(padded.to(dtype), time * 1000, context.to(dtype), return_dict=False)[0]
    return output[:, :, :frames, :height, :width].float()
