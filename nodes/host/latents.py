"""The parts of a LATENT's samples, and what they decode to."""

from typing import Any

import comfy.latent_formats
import numpy as np
import torch

from ...vigor_core.store.decoding import Decoder
from ...vigor_core.util.errors import ModelError


def latent_parts(samples: Any) -> list[torch.Tensor]:
    """Models with sound nest two latents. The pictures come first."""
    return list(samples.unbind()) if samples.is_nested else [samples]


def decoded(vae: Any, samples: Any) -> torch.Tensor:
    """An IMAGE, as VAE Decode gives it."""
    images = vae.decode(latent_parts(samples)[0])
    return images.reshape(-1, *images.shape[-3:])


def latent_decoder(vae: Any) -> Decoder | None:
    """For a store's Wan 2.1 latents."""

    def decode(latent: torch.Tensor) -> np.ndarray:
        if (vae.latent_channels, vae.latent_dim) != (16, 3):
            raise ModelError("These latents need Wan 2.1's VAE. Load wan_2.1_vae.safetensors.")
        images = decoded(vae, comfy.latent_formats.Wan21().process_out(latent))
        return (images.float().clamp(0, 1) * 255).round().byte().cpu().numpy()

    return None if vae is None else decode


def decoded_audio(audio_vae: Any, samples: Any) -> Any:
    from comfy_extras.nodes_lt_audio import LTXVAudioVAEDecode

    return LTXVAudioVAEDecode.execute({"samples": samples}, audio_vae)[0]
