"""Cameras, depth and attention from one pass of VGGT."""

from dataclasses import dataclass

import torch

from ...models.networks import Network, to_numpy
from ...util.errors import VigorError
from ...util.progress import Progress, silent, sub_progress
from ...video.windows import Window
from ..cameras import Cameras
from ..types import DepthMaps, Geometry, Tracker
from .attention import attention_heatmaps, recording
from .backbone import alternate, patch_tokens, working_bytes
from .tracker import VggtTracker


@dataclass(frozen=True)
class VggtBackend:
    network: Network
    attention_layer: int = 0
    """The global block whose attention makes the heatmaps."""
    patch: int = 4
    tolerance: float = 4.0
    """Not calibrated on real weights. The paper reports mean errors of 2.8 to 4.7 px for generated clips."""
    has_depth_maps: bool = True

    def __post_init__(self) -> None:
        depth = self.network.module.aggregator.depth
        if not 0 <= self.attention_layer < depth:
            raise VigorError(f"There is no attention layer {self.attention_layer}. Choose one from 0 to {depth - 1}.")

    @property
    def name(self) -> str:
        return self.network.name + (f", layer {self.attention_layer}" if self.attention_layer else "")

    @property
    def fingerprint(self) -> str:
        return self.network.fingerprint

    @property
    def tracker(self) -> Tracker:
        return VggtTracker(self.network)

    @torch.inference_mode()
    def estimate(self, window: Window, progress: Progress = silent) -> Geometry:
        from vggt.utils.pose_enc import pose_encoding_to_extri_intri

        frames, size = window.key_frames, window.size
        model = self.network.ready(working_bytes(len(frames), size))
        patches = patch_tokens(self.network, frames)
        with recording(model.aggregator.global_blocks[self.attention_layer]) as recorded:
            first = alternate(self.network, patches, size, sub_progress(progress, 0.2, 0.9))
        heatmaps = to_numpy(
            attention_heatmaps(recorded[0], recorded[1], len(frames), size, model.aggregator.patch_size)
        )
        recorded.clear()

        # These two heads run in float32, as they do in upstream's forward.
        poses = model.camera_head(first.layers)[-1]
        extrinsics, intrinsics = pose_encoding_to_extri_intri(poses, size[::-1])
        depth = to_numpy(first.dense(model.depth_head, window.references)[0][0, ..., 0])
        progress(1.0)
        cameras = Cameras(to_numpy(intrinsics[0]), to_numpy(extrinsics[0]))
        return Geometry(window, cameras, DepthMaps(dict(zip(window.references, depth, strict=True))), heatmaps, first)
