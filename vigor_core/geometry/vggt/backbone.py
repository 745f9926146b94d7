"""VGGT's backbone in two halves, so that the DINO half runs once however many passes follow."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import torch

from ...models.networks import Network
from ...util.progress import Progress
from ...video.clip import Frame

# Tokens live as long as both their network and their frame, on the CPU.
_TOKENS: WeakKeyDictionary[Network, WeakKeyDictionary[Frame, torch.Tensor]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Pass:
    """What the heads read of one pass through the alternating blocks."""

    network: Network
    layers: list[torch.Tensor | None]
    """(1, S, tokens, 2 x width) for the layers that a head reads."""
    size: tuple[int, int]

    def dense(self, head: Any, frames: Sequence[int]) -> Any:
        """A DPT head's output for some of the frames. Of the images it reads only the shape."""
        layers = [None if layer is None else layer[:, list(frames)] for layer in self.layers]
        images = torch.empty(1, len(frames), 3, self.size[1], self.size[0], device="meta")
        return head(layers, images, self.network.module.aggregator.patch_start_idx, frames_chunk_size=4)


def working_bytes(frames: int, size: tuple[int, int], points: int = 0) -> int:
    """An upper estimate of the memory that scoring takes beside the weights of the full-size model."""
    return (frames * 520 + 4200) * size[0] * size[1] + frames * points * 30_000


def patch_tokens(network: Network, frames: Sequence[Frame]) -> torch.Tensor:
    """(S, patches, width) DINO tokens. Only frames that this network has not seen are run."""
    known = _TOKENS.setdefault(network, WeakKeyDictionary())
    if new := [frame for frame in dict.fromkeys(frames) if frame not in known]:
        aggregator = network.module.aggregator
        with network.autocast():
            tokens = aggregator.patch_embed(
                (network.images([frame.rgb for frame in new]) - aggregator._resnet_mean[0]) / aggregator._resnet_std[0]
            )
        tokens = tokens["x_norm_patchtokens"] if isinstance(tokens, dict) else tokens
        known.update(zip(new, tokens.float().cpu(), strict=True))
    return torch.stack([known[frame].to(network.device) for frame in frames])


def alternate(network: Network, patches: torch.Tensor, size: tuple[int, int], progress: Progress) -> Pass:
    """One pass through the frame and global blocks. The first frame of `patches` is VGGT's origin."""
    model, aggregator = network.module, network.module.aggregator
    frames, _, width = patches.shape
    special = torch.cat([aggregator.camera_token[0], aggregator.register_token[0]], dim=1)
    tokens = torch.cat([special[[0] + [1] * (frames - 1)], patches], dim=1)

    rows, columns = (torch.arange(1, side // aggregator.patch_size + 1) for side in size[::-1])
    grid = torch.cartesian_prod(rows, columns)
    positions = torch.cat([grid.new_zeros(special.shape[1], 2), grid]).repeat(frames, 1, 1).to(network.device)

    read = set(model.depth_head.intermediate_layer_idx)
    layers: list[torch.Tensor | None] = []
    with network.autocast():
        for index, (within, across) in enumerate(zip(aggregator.frame_blocks, aggregator.global_blocks, strict=True)):
            own = within(tokens, pos=positions)
            tokens = across(own.view(1, -1, width), pos=positions.view(1, -1, 2)).view_as(own)
            layers.append(torch.cat([own, tokens], dim=-1)[None] if index in read else None)
            progress((index + 1) / aggregator.depth)
    return Pass(network, layers, size)
