"""ComfyUI's own Depth Anything 3 as a back end."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import comfy.model_management
import numpy as np
import torch

from ...vigor_core.geometry.cameras import Cameras
from ...vigor_core.geometry.flow import FlowTracker
from ...vigor_core.geometry.texture import texture_heatmaps
from ...vigor_core.geometry.types import DepthMaps, Geometry, Tracker
from ...vigor_core.models.networks import to_numpy
from ...vigor_core.util.errors import ModelError
from ...vigor_core.util.fingerprints import fingerprint_of
from ...vigor_core.util.progress import Progress
from ...vigor_core.video.windows import Window
from .videos import as_images

_BYTES_PER_PIXEL = 1200


@dataclass(frozen=True)
class DepthAnythingBackend:
    """It has no track head and no attention to read, so it uses optical flow and texture saliency."""

    patcher: Any
    tracker: Tracker = FlowTracker()
    patch: int = 8
    tolerance: float = 4.0
    """VGGT's, since its depth is also predicted and not fitted. Not calibrated on real weights."""
    has_depth_maps: bool = True

    def __post_init__(self) -> None:
        if getattr(self.patcher.model.diffusion_model, "cam_dec", None) is None:
            raise ModelError("This Depth Anything 3 model gives no cameras. Load the Small or the Base model.")

    @property
    def name(self) -> str:
        _, (path, *_) = self.patcher.cached_patcher_init[:2]
        return f"depth anything 3 ({Path(path).name})"

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint_of(self.patcher.model.diffusion_model.state_dict())

    def estimate(self, window: Window, progress: Progress) -> Geometry:
        from comfy.ldm.depth_anything_3.preprocess import preprocess_image

        images = as_images(np.stack([frame.rgb for frame in window.key_frames]))
        comfy.model_management.load_models_gpu(
            [self.patcher], memory_required=images[..., 0].numel() * _BYTES_PER_PIXEL
        )
        network = self.patcher.model.diffusion_model
        # ComfyUI feeds its camera decoder float32, which half-precision layers refuse unless they cast.
        for layer in network.cam_dec.modules():
            if hasattr(layer, "comfy_cast_weights"):
                layer.comfy_cast_weights = True
        # The working size is already a multiple of 14, so depth and intrinsics come out at the same size.
        batch = preprocess_image(images.to(self.patcher.load_device), process_res=max(window.size))
        output = network(batch.to(network.dtype or torch.float32)[None])
        progress(1.0)
        cameras = Cameras(to_numpy(output["intrinsics"][0]), to_numpy(output["extrinsics"][0]))
        return Geometry(
            window, cameras, DepthMaps(dict(enumerate(to_numpy(output["depth"])))), texture_heatmaps(window)
        )
