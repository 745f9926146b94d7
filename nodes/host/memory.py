"""Hand our networks to ComfyUI's memory manager."""

from dataclasses import replace
from typing import Any

import comfy.model_management as management
import comfy.model_patcher
import torch

from ...vigor_core.models.networks import Network


def compute_device() -> torch.device:
    return torch.device(management.get_torch_device())


def compute_dtype() -> torch.dtype:
    """What ComfyUI would compute in on its device. It knows the cards on which a 16-bit type is slow or wrong."""
    if management.should_use_bf16(compute_device()):
        return torch.bfloat16
    return torch.float16 if management.should_use_fp16(compute_device()) else torch.float32


def load_whole(patchers: list[Any], working_bytes: int) -> None:
    """For layers that cannot run while partly offloaded. With --novram, ComfyUI would ignore `force_full_load`."""
    management.load_models_gpu(patchers, memory_required=working_bytes, force_full_load=True)
    for patcher in patchers if management.vram_state == management.VRAMState.NO_VRAM else ():
        patcher.partially_load(patcher.load_device, 2 * patcher.model_size())
        patcher.model.to(patcher.load_device)


def managed(network: Network) -> Network:
    """The same network, which ComfyUI now loads for each use and may offload in between."""
    patcher = comfy.model_patcher.ModelPatcher(
        network.module, load_device=network.device, offload_device=management.unet_offload_device()
    )

    def load(working_bytes: int) -> None:
        load_whole([patcher], working_bytes)

    return replace(network, host=load)
