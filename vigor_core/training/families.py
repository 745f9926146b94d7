"""What differs between the kinds of Wan: their latents, their range of noise, and how they take a start image."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch

from ..models.wan_vae import latent_statistics
from ..util.tensor_files import Tensors

IMAGE_TOKENS = 257
"""CLIP Vision's, for one picture."""
Shapes = Mapping[str, list[int]]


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

    @property
    def tensors(self) -> dict[str, torch.Tensor]:
        return {name: tensor for name, tensor in vars(self).items() if tensor is not None}

    def frame_times(self, time: torch.Tensor) -> torch.Tensor:
        """(B,) or (B, T). A model without channels for the start image gets it as frames that have no noise."""
        return time if self.given is None or self.channels is not None else time[:, None] * ~self.given


@dataclass(frozen=True)
class Family:
    name: str
    latents: str = "Wan21"
    """ComfyUI's name for its latent space."""
    boundary: float | None = None
    """The noise level at which Wan 2.2's two experts of this shape take over from each other."""
    starts_from_frames: bool = False
    starts_from_channels: bool = False
    reads_clip_vision: bool = False

    def noise_range(self, expert: str | None) -> tuple[float, float]:
        if expert is None or self.boundary is None:
            return 0.0, 1.0
        return (self.boundary, 1.0) if expert == "high" else (0.0, self.boundary)

    def lacks(self, stored: Shapes, latent: list[int]) -> str | None:
        """What a stored conditioning would need to train this family, as the end of a sentence."""
        if self.starts_from_channels:
            if stored.get("concat_latent_image") != latent or stored.get("concat_mask", [])[2:] != latent[2:]:
                return "a start image of the video's own size"
            if self.reads_clip_vision and stored.get("clip_vision", [])[:2] != [1, IMAGE_TOKENS]:
                return "CLIP Vision's output for its start image"
        return None

    def condition(self, stored: Tensors, frames: int, has_start_image: bool) -> Condition:
        """From a stored conditioning, as ComfyUI's sampler gives it to the model."""
        context = stored["context"]
        if self.starts_from_channels:
            mean, deviation = latent_statistics()  # A conditioning holds the VAE's own, unscaled latent.
            mask = (1 - stored["concat_mask"]).expand(-1, 4, -1, -1, -1)
            channels = torch.cat([mask, (stored["concat_latent_image"] - mean) / deviation], dim=1)
            image = stored["clip_vision"] if self.reads_clip_vision else None
            return Condition(context, mask.amin(dim=(1, 3, 4)) == 1, channels, image)
        if self.starts_from_frames and has_start_image:
            return Condition(context, torch.arange(frames)[None] == 0)
        return Condition(context)


TEXT_TO_VIDEO = Family("Wan text-to-video", boundary=0.875)
WAN_21_IMAGE = Family("Wan 2.1 image-to-video", starts_from_channels=True, reads_clip_vision=True)
WAN_22_IMAGE = Family("Wan 2.2 image-to-video", boundary=0.9, starts_from_channels=True)
WAN_22_5B = Family("Wan 2.2 5B", "Wan22", starts_from_frames=True)


def family_of(channels_in: int, channels_out: int, reads_clip_vision: bool) -> Family | None:
    return {
        (16, 16, False): TEXT_TO_VIDEO,
        (36, 16, True): WAN_21_IMAGE,
        (36, 16, False): WAN_22_IMAGE,
        (48, 48, False): WAN_22_5B,
    }.get((channels_in, channels_out, reads_clip_vision))
