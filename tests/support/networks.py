"""The real upstream classes, with random weights."""

import torch
from cotracker.models.core.cotracker.cotracker3_offline import CoTrackerThreeOffline
from vggt.heads.camera_head import CameraHead
from vggt.heads.dpt_head import DPTHead
from vggt.heads.track_head import TrackHead
from vggt.models.aggregator import Aggregator
from vggt.models.vggt import VGGT


def open_lens(model):
    """Plain random weights give a field of view of 0, and so no valid pair."""
    last = model.camera_head.pose_branch.fc2
    last.weight.data /= 50
    last.bias.data = torch.tensor([0, 0, 0, 0, 0, 0, 1, 0.7, 1.1], device=last.bias.device) / 4
    return model.eval()


def tiny_vggt(dino=False, levels=3, radius=2):
    """A whole upstream VGGT, so that its own `forward` can be compared with our passes."""
    torch.manual_seed(0)
    width = 384 if dino else 32
    small = {"dim_in": 2 * width, "features": 16, "out_channels": [8] * 4, "intermediate_layer_idx": [0, 1, 2, 3]}
    model = VGGT.__new__(VGGT)
    torch.nn.Module.__init__(model)
    embed = "dinov2_vits14_reg" if dino else "conv"
    model.aggregator = Aggregator(
        embed_dim=width, depth=4, num_heads=2, patch_embed=embed, cached_layer_indices=range(4)
    )
    model.camera_head = CameraHead(dim_in=2 * width, trunk_depth=1, num_heads=2)
    model.depth_head = DPTHead(output_dim=2, activation="exp", **small)
    model.point_head = DPTHead(output_dim=4, **small)
    model.track_head = TrackHead(2 * width, features=16, hidden_size=32, corr_levels=levels, corr_radius=radius)
    model.track_head.feature_extractor = DPTHead(feature_only=True, down_ratio=2, pos_embed=False, **small)
    return open_lens(model)


def random_cotracker(window=60):
    torch.manual_seed(0)
    return CoTrackerThreeOffline(stride=4, corr_radius=3, window_len=window).eval()


def random_vgg16_features():
    from torchvision.models import vgg

    torch.manual_seed(0)
    return vgg.make_layers(vgg.cfgs["D"]).state_dict(prefix="features.")
