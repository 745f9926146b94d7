"""The parts of a LATENT's samples, and what they decode to."""

from typing import Any

import torch


def latent_parts(samples: Any) -> list[torch.Tensor]:
    """Models with sound nest two latents. The pictures come first."""
    return list(samples.unbind()) if samples.is_nested else [samples]


def decoded(vae: Any, samples: Any) -> torch.Tensor:
    """An IMAGE, as VAE Decode gives it."""
    images = vae.decode(latent_parts(samples)[0])
    return images.reshape(-1, *images.shape[-3:])


def decoded_audio(audio_vae: Any, samples: Any) -> Any:
    from comfy_extras.nodes_lt_audio import LTXVAudioVAEDecode

    return LTXVAudioVAEDecode.execute({"samples": samples}, audio_vae)[0]
