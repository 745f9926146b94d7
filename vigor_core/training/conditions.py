"""A stored conditioning, as each family's model takes it."""

from dataclasses import dataclass

import torch

from ..models.wan_vae import latent_statistics
from ..util.tensor_files import Tensors
from .families import Family


@dataclass(frozen=True, eq=False)
class Condition:
    """All that the model is told of B clips, besides their noisy latents and the time."""

    context: torch.Tensor
    """(B, tokens, width): the prompt."""
    given: torch.Tensor | None = None
    """(B, T): True for the latent frames that come from the start image. They carry no loss."""
    channels: torch.Tensor | None = None
    """(B, 20, T, H, W): a mask and the start image's latent, beside the noisy latent."""
    image: torch.Tensor | None = None
    """(B, 257, 1280): the start image as CLIP Vision sees it."""

    @classmethod
    def of(cls, family: Family, stored: Tensors, frames: int, has_start_image: bool) -> "Condition":
        """From a stored conditioning, as ComfyUI's sampler gives it to the model."""
        context = stored["context"]
        if family.starts_from_channels:
            mean, deviation = latent_statistics()  # A conditioning holds the VAE's own, unscaled latent.
            mask = (1 - stored["concat_mask"]).expand(-1, 4, -1, -1, -1)
            channels = torch.cat([mask, (stored["concat_latent_image"] - mean) / deviation], dim=1)
            image = stored["clip_vision"] if family.reads_clip_vision else None
            return cls(context, mask.amin(dim=(1, 3, 4)) == 1, channels, image)
        if family.starts_from_frames and has_start_image:
            return cls(context, torch.arange(frames)[None] == 0)
        return cls(context)

    @property
    def tensors(self) -> dict[str, torch.Tensor]:
        return {name: tensor for name, tensor in vars(self).items() if tensor is not None}

    def frame_times(self, time: torch.Tensor) -> torch.Tensor:
        """(B,) or (B, T). A model without channels for the start image gets it as frames that have no noise."""
        return time if self.given is None or self.channels is not None else time[:, None] * ~self.given
