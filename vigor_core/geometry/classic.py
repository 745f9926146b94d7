"""The classic back end: texture saliency, optical flow and one fitted pinhole scene. No weights, no GPU."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..progress import Progress, portion, silent
from ..video.clip import Frame
from ..video.windows import Window
from .bundle import fit_cameras, triangulate
from .cameras import Cameras
from .flow import FlowTracker, follow
from .texture import texture_heatmaps
from .types import Geometry, Points, Tracker, Tracks

_CORNERS = 600  # For the camera fit, over all frames that they are found on.


@dataclass(frozen=True, eq=False)
class TriangulatedDepth:
    """There is no depth map: each point gets the depth that suits its own track best."""

    cameras: Cameras

    def at(self, tracks: Tracks) -> np.ndarray:
        return triangulate(self.cameras, tracks, tracks.confidence > 0.5)


@dataclass(frozen=True)
class ClassicBackend:
    """The cameras are fitted to corners of their own, never to the points that are then scored."""

    name: str = "classic"
    tracker: Tracker = FlowTracker()
    patch: int = 8

    def estimate(self, window: Window, progress: Progress = silent) -> Geometry:
        frames = window.key_frames
        homes = np.unique(np.linspace(0, len(frames) - 1, max(4, len(frames) // 3)).round().astype(int)).tolist()
        corners = Points.join(homes, [_corners(frames[home], _CORNERS // len(homes)) for home in homes])
        cameras = fit_cameras(follow(window, corners, portion(progress, 0, 0.5)), window.size, frames[0].stretch)
        progress(1.0)
        return Geometry(window, cameras, TriangulatedDepth(cameras), texture_heatmaps(window))


def _corners(frame: Frame, count: int) -> np.ndarray:
    """Up to `count` corners, far enough apart that no one object holds most of them."""
    allowed = None if frame.mask is None else (~frame.mask).astype(np.uint8)
    spacing = 0.6 * (frame.gray.size / count) ** 0.5
    corners = cv2.goodFeaturesToTrack(frame.gray, count, 0.002, spacing, mask=allowed, blockSize=7)
    return np.empty((0, 2)) if corners is None else corners.reshape(-1, 2)
