"""diffusers' Wan transformer, from local files."""

from typing import Any

import torch
from diffusers import WanTransformer3DModel
from diffusers.loaders.single_file_utils import convert_wan_transformer_to_diffusers
from torch.nn.functional import pad, scaled_dot_product_attention

from ..models.networks import Weights, building_for_checkpoint, check_fit, read_weights
from .conditions import Condition
from .families import IMAGE_TOKENS
from .memory import MemoryPlan
from .model_files import NOT_FOR_TRAINING, WEIGHT_SCALE, WanFiles
from .storage import as_fp8, keep_stored

_CPU = torch.device("cpu")


def build_wan(config: dict[str, Any], dtype: torch.dtype) -> Any:
    """Without weights. The few parts that diffusers keeps in float32 stay so."""
    with building_for_checkpoint():
        model: Any = WanTransformer3DModel.from_config(config)
    for name, parameter in model.named_parameters():
        if not set(name.split(".")) & set(model._keep_in_fp32_modules):
            parameter.data = parameter.data.to(dtype)
    for block in model.blocks if model.config.image_dim else ():
        block.attn2.set_processor(_attend_to_image_and_text)
    return model.eval().requires_grad_(False)


def load_wan(
    source: WanFiles, dtype: torch.dtype = torch.float32, device: torch.device = _CPU, plan: MemoryPlan = MemoryPlan()
) -> Any:
    """Frozen. `from_single_file` would ask the hub for a config, drop fp8's scales and allow missing tensors."""
    weights = {name: tensor for file in source.files for name, tensor in read_weights(file).items()}
    prefix = source.prefix or ""
    weights = {name.removeprefix(prefix): tensor for name, tensor in weights.items() if name.startswith(prefix)}
    weights = {name: tensor for name, tensor in weights.items() if not NOT_FOR_TRAINING.fullmatch(name)}
    if source.prefix is not None:
        weights = convert_wan_transformer_to_diffusers(weights)
    scales = {
        f"{found[1]}.weight": float(weights.pop(found[0])) for found in map(WEIGHT_SCALE.fullmatch, [*weights]) if found
    }
    model = build_wan(source.config, dtype)
    check_fit(model.state_dict(), weights, f"'{source.name}' is not a whole Wan model. Download it again.")
    return place_weights(model, weights, scales, device, plan)


def place_weights(
    model: Any, weights: Weights, scales: dict[str, float], device: torch.device, plan: MemoryPlan
) -> Any:
    """One tensor at a time, so that RAM never holds a second copy of the model. The files are memory-mapped."""
    for name, empty in list(model.named_parameters()):
        path, _, part = name.rpartition(".")
        layer, stored, scale = model.get_submodule(path), weights[name], scales.get(name, 1.0)
        if name.startswith("blocks.") and isinstance(layer, torch.nn.Linear) and part == "weight":
            if plan.fp8 and stored.itemsize > 1:
                stored, scale = as_fp8(stored.to(device).float() * scale)
            is_offloaded = int(name.split(".")[1]) < plan.offloaded_weights
            if is_offloaded or stored.itemsize == 1:
                keep_stored(layer, stored.to(_CPU if is_offloaded else device), scale, device)
                continue
        weight = stored.to(device).to(empty.dtype)
        setattr(layer, part, torch.nn.Parameter(weight if scale == 1 else weight * scale, requires_grad=False))
    model.rope.to(device)
    return model


def flow(model: Any, noisy: torch.Tensor, time: torch.Tensor, condition: Condition) -> torch.Tensor:
    """The model's estimate of noise - x0, in float32. `time`, (B,) or (B, T), runs from 0 to 1 and is never rounded."""
    dtype = model.patch_embedding.weight.dtype
    frames, height, width = noisy.shape[2:]
    latent = noisy if condition.channels is None else torch.cat([noisy, condition.channels], dim=1)
    padded = pad(latent, (0, width % 2, 0, height % 2, 0, 0), "circular")  # As ComfyUI does.
    if time.ndim == 2:
        time = time.repeat_interleave(padded.shape[3] * padded.shape[4] // 4, dim=1)
    image = None if condition.image is None else condition.image.to(dtype)
    with torch.autocast(noisy.device.type, dtype, enabled=dtype != torch.float32):
        output = model(padded.to(dtype), time * 1000, condition.context.to(dtype), image, return_dict=False)[0]
    return output[:, :, :frames, :height, :width].float()


def _attend_to_image_and_text(attention: Any, hidden: torch.Tensor, context: torch.Tensor, *_: Any) -> torch.Tensor:
    """diffusers takes the text for the last 512 tokens, but ComfyUI does not cut a longer prompt off."""

    def heads(tensor: torch.Tensor) -> torch.Tensor:
        return tensor.unflatten(2, (attention.heads, -1)).transpose(1, 2)

    query, image, text = (
        heads(attention.norm_q(attention.to_q(hidden))),
        context[:, :IMAGE_TOKENS],
        context[:, IMAGE_TOKENS:],
    )
    of_image, of_text = (
        scaled_dot_product_attention(query, heads(key), heads(value))
        for key, value in (
            (attention.norm_added_k(attention.add_k_proj(image)), attention.add_v_proj(image)),
            (attention.norm_k(attention.to_k(text)), attention.to_v(text)),
        )
    )
    return attention.to_out[0]((of_image + of_text).transpose(1, 2).flatten(2))
