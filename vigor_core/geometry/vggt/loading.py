"""Build VGGT from upstream's classes, at the size that a checkpoint's tensors have."""

import os
from pathlib import Path
from typing import Any

import torch

from ...models.networks import (
    Network,
    Weights,
    best_device,
    building_for_checkpoint,
    half_precision,
    load_strictly,
    read_weights,
)
from ...util.errors import ModelError
from ...util.packages import check_installed, optional_imports

_DINO_BY_WIDTH = {384: "dinov2_vits14_reg", 768: "dinov2_vitb14_reg", 1024: "dinov2_vitl14_reg"}


def load_vggt(
    path: str | os.PathLike[str], device: torch.device | None = None, dtype: torch.dtype | None = None
) -> Network:
    """VGGT from a `.safetensors` or `.pt` file, for the best device and its half precision unless they are given."""
    check_installed("vggt")
    return vggt_from_weights(read_weights(Path(path)), Path(path).name, device or best_device(), dtype)


def vggt_from_weights(
    weights: Weights, file_name: str, device: torch.device, dtype: torch.dtype | None = None
) -> Network:
    wrong = f"'{file_name}' is not a whole VGGT checkpoint. Use model.safetensors from facebook/VGGT-1B."
    weights = {key: value for key, value in weights.items() if not key.startswith("point_head.")}
    try:
        with building_for_checkpoint():
            # The flag has no weights, so only the name of that release tells it apart.
            model = _build(weights, track_positions="tracker_fixed" in file_name)
    except (LookupError, ValueError, AssertionError, ZeroDivisionError) as error:
        raise ModelError(wrong) from error
    # Autocast would round these same weights at each use. Norms and the residual stream stay in float32.
    dtype = dtype or half_precision(device)
    for layer in model.aggregator.modules():
        if isinstance(layer, torch.nn.Linear | torch.nn.Conv2d):
            layer.to(dtype)
    load_strictly(model, weights, wrong)
    return Network(f"vggt ({file_name})", model, device, dtype)


def _build(weights: Weights, track_positions: bool) -> Any:
    with optional_imports():
        from vggt.heads.camera_head import CameraHead
        from vggt.heads.dpt_head import DPTHead
        from vggt.heads.track_head import TrackHead
        from vggt.models.aggregator import Aggregator

    def count(prefix: str) -> int:
        return len({key[len(prefix) :].partition(".")[0] for key in weights if key.startswith(prefix)})

    width, depth = weights["aggregator.camera_token"].shape[-1], count("aggregator.frame_blocks.")
    heads = width // len(weights["aggregator.frame_blocks.0.attn.q_norm.weight"])
    layers = [4, 11, 17, 23] if depth == 24 else [(quarter * depth - 1) // 4 for quarter in (1, 2, 3, 4)]

    def dense_head(prefix: str, **options: Any) -> Any:
        return DPTHead(
            dim_in=2 * width,
            features=len(weights[f"{prefix}.scratch.layer1_rn.weight"]),
            out_channels=[len(weights[f"{prefix}.projects.{level}.weight"]) for level in range(4)],
            intermediate_layer_idx=layers,
            **options,
        )

    hidden, correlations = weights["track_head.tracker.corr_mlp.fc1.weight"].shape
    radius = max(radius for radius in range(1, 5) if correlations % (2 * radius + 1) ** 2 == 0)
    model: Any = torch.nn.Module()
    model.aggregator = Aggregator(
        embed_dim=width,
        depth=depth,
        num_heads=heads,
        patch_embed=_DINO_BY_WIDTH[width] if "aggregator.patch_embed.cls_token" in weights else "conv",
    )
    model.camera_head = CameraHead(dim_in=2 * width, trunk_depth=count("camera_head.trunk."), num_heads=heads)
    model.depth_head = dense_head("depth_head", output_dim=2, activation="exp")
    model.track_head = TrackHead(
        dim_in=2 * width,
        features=len(weights["track_head.tracker.fmap_norm.weight"]),
        hidden_size=hidden,
        corr_levels=correlations // (2 * radius + 1) ** 2,
        corr_radius=radius,
    )
    model.track_head.feature_extractor = dense_head(
        "track_head.feature_extractor", feature_only=True, down_ratio=2, pos_embed=track_positions
    )
    return model
