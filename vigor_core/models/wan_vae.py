"""Wan 2.1's VAE, on diffusers, for use outside ComfyUI."""

from collections.abc import Callable
from functools import cache
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..util.errors import ModelError
from ..util.packages import optional_imports
from .networks import building_for_checkpoint, half_precision, load_strictly, read_weights


@cache
def latent_statistics() -> torch.Tensor:
    """(2, 1, 16, 1, 1, 1): each channel's mean and deviation, by which a diffusion model's latents are scaled."""
    with optional_imports():
        from diffusers import AutoencoderKLWan

    defaults = signature(AutoencoderKLWan.__init__).parameters
    return torch.tensor([defaults[name].default for name in ("latents_mean", "latents_std")]).view(2, 1, -1, 1, 1, 1)


def load_wan_decoder(path: Path, device: torch.device) -> Callable[[torch.Tensor], np.ndarray]:
    """From a latent as the diffusion model sees it to (T, H, W, 3) uint8 frames."""
    with optional_imports():
        from diffusers import AutoencoderKLWan
        from diffusers.loaders.single_file_utils import convert_wan_vae_to_diffusers

    weights, wrong = dict(read_weights(path)), f"'{path.name}' is not Wan 2.1's VAE. Use wan_2.1_vae.safetensors."
    if "encoder.conv1.weight" not in weights:
        raise ModelError(wrong)
    with building_for_checkpoint():
        vae: Any = AutoencoderKLWan(base_dim=len(weights["encoder.conv1.weight"]))
    dtype = torch.bfloat16 if half_precision(device) == torch.bfloat16 else torch.float32  # fp16 can overflow.
    load_strictly(torch.nn.Module.to(vae, dtype), convert_wan_vae_to_diffusers(weights), wrong)
    vae.to(device)

    @torch.inference_mode()
    def decode(latent: torch.Tensor) -> np.ndarray:
        mean, deviation = latent_statistics()
        pixels = vae.decode((latent * deviation + mean).to(device, dtype)).sample[0].float()
        return ((pixels + 1) * 127.5).round().byte().permute(1, 2, 3, 0).cpu().numpy()

    return decode
