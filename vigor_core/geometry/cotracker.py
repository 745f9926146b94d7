"""CoTracker3 (offline), on the upstream `cotracker` package."""

import os
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F

from ..models.networks import (
    Network,
    Weights,
    best_device,
    building_for_checkpoint,
    load_strictly,
    read_weights,
    to_numpy,
)
from ..util.packages import optional_imports
from ..util.progress import Progress, silent
from .types import Geometry, Points, Tracks

_HOPS = 3  # Frames from one key frame to the next. It was trained on consecutive frames and searches nearby.
_POINT_FRAMES = 28_000  # Points times frames in one call.
_BYTES_PER_POINT_FRAME, _BYTES_PER_FRAME = 75_000, 16_000_000
_FRAMES_AT_ONCE = 8


def load_cotracker(path: str | os.PathLike[str], device: torch.device | None = None) -> Network:
    """CoTracker3 from a `.pth` or `.safetensors` file, for the best device unless one is given."""
    return cotracker_from_weights(read_weights(Path(path)), Path(path).name, device or best_device())


def cotracker_from_weights(weights: Weights, file_name: str, device: torch.device) -> Network:
    # Importing the package seeds every torch generator with 0.
    with torch.random.fork_rng(range(torch.cuda.device_count()) if device.type == "cuda" else []), optional_imports():
        from cotracker.models.core.cotracker.cotracker3_offline import CoTrackerThreeOffline

    with building_for_checkpoint():
        model = CoTrackerThreeOffline(stride=4, corr_radius=3, window_len=60)
    load_strictly(
        model, weights, f"'{file_name}' is not offline CoTracker3. Use scaled_offline.pth from facebook/cotracker3."
    )
    return Network(f"cotracker ({file_name})", model, device)


@dataclass(frozen=True)
class CoTracker:
    """Confidence is the model's visibility times its confidence."""

    network: Network
    iterations: int = 6

    @property
    def name(self) -> str:
        return self.network.name

    @property
    def fingerprint(self) -> str:
        return f"{self.network.fingerprint}, {self.iterations} iterations"

    @torch.inference_mode()
    def track(self, geometry: Geometry, points: Points, progress: Progress = silent) -> Tracks:
        window = geometry.window
        route = np.unique([np.linspace(*ends, _HOPS + 1).round() for ends in pairwise(window.keys)]).astype(int)
        keys = np.searchsorted(route, window.keys)
        held = min(len(points) * len(route), _POINT_FRAMES)
        model = self.network.ready(held * _BYTES_PER_POINT_FRAME + (len(route) + 64) * _BYTES_PER_FRAME)
        images = self.network.images([window.frames[position].rgb for position in route])
        video = F.interpolate(images, model.model_resolution, mode="bilinear", align_corners=True)[None] * 255
        scale = (np.array(model.model_resolution[::-1]) - 1) / (np.array(window.size) - 1)
        queries = np.column_stack([keys[points.frame], points.pixels * scale]).astype(np.float32)

        pixels = np.empty((len(keys), len(points), 2), np.float32)
        confidence = np.empty((len(keys), len(points)), np.float32)
        calls = -(-len(points) * len(route) // _POINT_FRAMES)
        for call in range(calls):
            # Queries inform each other, so each call takes an even share of every frame's points.
            share = torch.from_numpy(queries[call::calls]).to(self.network.device)
            found, visible, sure, _ = model(video, share[None], self.iterations, fmaps_chunk_size=_FRAMES_AT_ONCE)
            pixels[:, call::calls] = to_numpy(found[0])[keys] / scale
            confidence[:, call::calls] = to_numpy(visible[0] * sure[0])[keys]
            progress((call + 1) / calls)
        own = points.frame, np.arange(len(points))
        pixels[own], confidence[own] = points.pixels, 1.0
        return Tracks(points, pixels, confidence)
