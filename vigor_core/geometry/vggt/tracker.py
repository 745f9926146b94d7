"""VGGT's own track head."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from ...models.networks import Network, to_numpy
from ...util.progress import Progress, silent, sub_progress, with_progress
from ..types import Geometry, Points, Tracks
from .backbone import Pass, alternate, patch_tokens, working_bytes
from .correlation import Neighbourhoods


@dataclass(frozen=True)
class VggtTracker:
    """The head tracks only from VGGT's first frame, so each reference frame goes first in a pass of its own."""

    network: Network

    @property
    def name(self) -> str:
        return f"head of {self.network.name}"

    @property
    def fingerprint(self) -> str:
        return self.network.fingerprint

    @torch.inference_mode()
    def track(self, geometry: Geometry, points: Points, progress: Progress = silent) -> Tracks:
        frames, size = geometry.window.key_frames, geometry.window.size
        references, counts = np.unique(points.frame, return_counts=True)
        head = self.network.ready(working_bytes(len(frames), size, int(counts.max(initial=0)))).track_head
        patches = patch_tokens(self.network, frames)
        pixels = np.empty((len(frames), len(points), 2), np.float32)
        confidence = np.empty((len(frames), len(points)), np.float32)
        for reference, step in with_progress(references.tolist(), progress):
            order = np.array([reference, *(frame for frame in range(len(frames)) if frame != reference)])
            run = geometry.reuse
            if reference != 0 or not isinstance(run, Pass) or run.network is not self.network:
                run = alternate(self.network, patches[order.tolist()], size, sub_progress(step, 0, 0.7))
            own = np.flatnonzero(points.frame == reference)
            with self.network.autocast():
                maps = run.dense(head.feature_extractor, range(len(frames)))[0]
                del run
                queries = torch.from_numpy(points.pixels[own]).to(self.network.device)
                found, sure = _refine(head, maps, queries, self.network.dtype, sub_progress(step, 0.7, 1))
                del maps
            pixels[np.ix_(order, own)] = to_numpy(found).swapaxes(0, 1)
            confidence[np.ix_(order, own)] = to_numpy(sure).T
        return Tracks(points, pixels, confidence)


def _refine(
    head: Any, maps: torch.Tensor, queries: torch.Tensor, dtype: torch.dtype, progress: Progress
) -> tuple[torch.Tensor, torch.Tensor]:
    """Pixels (N, S, 2) and confidence (N, S) for `queries` (N, 2) on the first of `maps` (S, C, H, W).

    It drives the head's own layers, with cheaper correlation and with what never changes computed once.
    """
    from vggt.heads.track_modules.utils import get_2d_embedding as encode_offsets

    layers, frames = head.tracker, len(maps)
    maps = layers.fmap_norm(maps.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
    neighbourhoods = Neighbourhoods(maps, layers.corr_levels, layers.corr_radius, dtype)
    home = queries / layers.stride
    features = _read(maps[0], home)[:, None].expand(-1, frames, -1)
    role = layers.query_ref_token[0, [0] + [1] * (frames - 1)]
    constant = _place_code(home, maps.shape[2:], layers.transformer_dim)[:, None] + role

    places = home[:, None].repeat(1, frames, 1)
    for iteration in range(head.iters):
        offsets = places - home[:, None]
        state = [
            encode_offsets(offsets, layers.flows_emb_dim, cat_coords=False),
            (offsets / layers.max_scale).repeat(1, 1, 2),
            layers.corr_mlp(neighbourhoods.similarity(features, places)),
            features,
        ]
        change = layers.updateformer((torch.cat(state, dim=-1) + constant)[None])[0][0]
        features = features + layers.ffeat_updater(layers.ffeat_norm(change[..., 2:].flatten(0, 1))).view_as(features)
        places[:, 1:] += change[:, 1:, :2]
        progress((iteration + 1) / head.iters)
    return places * layers.stride, layers.conf_predictor(features)[..., 0].float().sigmoid()


def _read(image: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
    """(N, C) from `image` (C, H, W), bilinear. Places past the last pixel read the edge."""
    last = places.new_tensor([max(image.shape[2] - 1, 1), max(image.shape[1] - 1, 1)])
    grid = (2 * places / last - 1).clamp(-1, 1)
    return F.grid_sample(image[None], grid[None, None], align_corners=True)[0, :, 0].T


def _place_code(places: torch.Tensor, shape: torch.Size, width: int) -> torch.Tensor:
    """(N, width) of upstream's sine code. It is a code of x beside a code of y, so no 2D table is needed."""
    from vggt.heads.track_modules.utils import get_1d_sincos_pos_embed_from_grid as encode

    tables = [encode(width // 2, torch.arange(side, dtype=torch.float64))[0].T.to(places.device) for side in shape]
    return torch.cat([_read(tables[1][:, None], places), _read(tables[0][:, :, None], places)], dim=1)
