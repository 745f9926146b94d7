"""Decode a latent one block at a time, with the same pixels as decoding it whole.

A decoder's state is a list of tensors that is never changed in place, so sharing it is forking it.
"""

from typing import Any

import torch
from comfy.ldm.wan.vae import WanVAE, count_cache_layers
from comfy.taesd.taehv import TAEHV, MemBlock

from ...vigor_core.util.errors import ModelError

State = list[Any]


def check_decoder(vae: Any, name: str) -> None:
    network = vae.first_stage_model
    # ComfyUI takes a float16 tiny decoder for HunyuanVideo's, and scales its latents to suit that.
    is_wan = isinstance(network, WanVAE) or (isinstance(network, TAEHV) and network.latent_format is None)
    if not is_wan or vae.latent_channels != 16:
        raise ModelError(f"The {name} does not decode Wan 2.1 latents. Use wan_2.1_vae or lighttaew2_1.")


def working_bytes(vae: Any, height: int, width: int) -> int:
    """For one latent frame of this size, with the old state and the new one on the device."""
    each = 460_000 if isinstance(vae.first_stage_model, WanVAE) else 45_000
    return int(each * height * width * vae.vae_dtype.itemsize)


def decode_next(vae: Any, latent: torch.Tensor, state: State | None) -> tuple[torch.Tensor, State]:
    """The frames (T, H, W, 3) of one latent frame (1, 16, 1, h, w), before `vae.process_output`."""
    state = state and [part.to(vae.device) if isinstance(part, torch.Tensor) else part for part in state]
    network, latent = vae.first_stage_model, latent.to(vae.device, vae.vae_dtype)
    frames, state = (_wan if isinstance(network, WanVAE) else _tiny)(network, latent, state)
    return frames.movedim(1, -1), state


def _wan(network: Any, latent: torch.Tensor, before: State | None) -> tuple[torch.Tensor, State]:
    before = before or [None] * count_cache_layers(network.decoder)
    after = list(before)
    frames = torch.cat(network.decoder(network.conv2(latent), feat_cache=after, feat_idx=[0]), dim=2)
    # Each convolution looks two frames back, but ComfyUI keeps only the frames of the latest call.
    for index, (old, new) in enumerate(zip(before, after, strict=True)):
        if isinstance(old, torch.Tensor) and new.shape[2] == 1:
            after[index] = torch.cat([old[:, :, -1:], new], dim=2)
    return frames[0].transpose(0, 1), after


def _tiny(network: Any, latent: torch.Tensor, before: State | None) -> tuple[torch.Tensor, State]:
    frames, after = network.process_in(latent)[:, :, 0], list[Any]()
    for layer in network.decoder:
        if isinstance(layer, MemBlock):
            previous = before[len(after)] if before else torch.zeros_like(frames[:1])
            after.append(frames[-1:].clone())
            frames = layer(frames, torch.cat([previous, frames[:-1]]))
        else:
            frames = layer(frames)
    return frames if before else frames[network.frames_to_trim :], after
