"""The geometric attention heatmap (Eq. 3)."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import torch.nn.functional as F


@contextmanager
def recording(block: Any) -> Iterator[list[torch.Tensor]]:
    """Collects a block's queries and keys, after their norms and before RoPE, as it runs."""
    recorded: list[torch.Tensor] = []
    hooks = [
        norm.register_forward_hook(lambda _module, _inputs, output: recorded.append(output))
        for norm in (block.attn.q_norm, block.attn.k_norm)
    ]
    try:
        yield recorded
    finally:
        for hook in hooks:
            hook.remove()


def attention_heatmaps(
    queries: torch.Tensor, keys: torch.Tensor, frames: int, size: tuple[int, int], patch: int
) -> torch.Tensor:
    """Eq. 3: (S, H, W) in 0..1, from a global block's queries and keys (1, heads, S x tokens, dim).

    A patch rates high if it attends sharply to one place in each other frame. A row of the softmax always sums
    to 1, so it is reduced by its maximum, as the authors do.
    """
    width, height = size
    rows, columns = height // patch, width // patch
    queries, keys = (part[0].float().unflatten(1, (frames, -1))[:, :, -rows * columns :] for part in (queries, keys))
    queries = queries * queries.shape[-1] ** -0.5
    ratings = queries.new_zeros(frames, rows * columns)
    for own in range(frames):
        for other in range(frames):
            if other != own:
                ratings[own] += (queries[:, own] @ keys[:, other].mT).softmax(dim=-1).amax(dim=-1).mean(dim=0)
    maps = F.interpolate(ratings.view(frames, 1, rows, columns), (height, width), mode="bilinear")[:, 0]
    low, high = maps.amin(dim=(1, 2), keepdim=True), maps.amax(dim=(1, 2), keepdim=True)
    return (maps - low) / (high - low).clamp(min=1e-12)
