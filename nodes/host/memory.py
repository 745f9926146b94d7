"""Hand our networks to ComfyUI's memory manager."""

from dataclasses import replace

import comfy.model_management as management
import comfy.model_patcher
import torch

from ...vigor_core.geometry.networks import Network


def compute_device() -> torch.device:
    return torch.device(management.get_torch_device())


def managed(network: Network) -> Network:
    """The same network, which ComfyUI now loads for each use and may offload in between."""
    patcher = comfy.model_patcher.ModelPatcher(
        network.module, load_device=network.device, offload_device=management.unet_offload_device()
    )

    def load(working_bytes: int) -> None:
        # Upstream's layers are plain torch ones, which cannot run while partly offloaded.
        management.load_models_gpu([patcher], memory_required=working_bytes, force_full_load=True)

    return replace(network, host=load)
