"""A back end that knows a rendered shot's true cameras and depth."""

from dataclasses import dataclass

import numpy as np

from vigor_core import FlowTracker, Shot
from vigor_core.geometry.cameras import Cameras
from vigor_core.geometry.types import DepthMaps, Geometry


@dataclass(frozen=True)
class TrueBackend:
    shot: Shot
    name: str = "truth"
    tracker: FlowTracker = FlowTracker()
    patch: int = 8
    tolerance: float = 1.0

    def estimate(self, window, progress):
        views = [self.shot.views[frame.index] for frame in window.key_frames]
        cameras = Cameras(np.stack([view.intrinsics for view in views]), np.stack([view.extrinsics for view in views]))
        return Geometry(window, cameras, DepthMaps(dict(enumerate(map(self.shot.scene.depth, views)))), None)
