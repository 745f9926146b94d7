"""What differs between the kinds of Wan: their latents, their range of noise, and how they take a start image."""

from collections.abc import Mapping
from dataclasses import dataclass

IMAGE_TOKENS = 257
"""CLIP Vision's, for one picture."""
Shapes = Mapping[str, list[int]]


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
