"""What back ends and trackers take and give. S counts a window's key frames, and N its points."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from ..util.progress import Progress
from ..video.windows import Window
from .cameras import Cameras


@dataclass(frozen=True, eq=False)
class Points:
    """The points of all reference frames, one frame after the other."""

    frame: np.ndarray
    """(N,) the key frame that each point was sampled on."""
    pixels: np.ndarray
    """(N, 2) as (x, y)."""

    @classmethod
    def join(cls, frames: Sequence[int], pixels: Sequence[np.ndarray]) -> "Points":
        return cls(np.repeat(frames, [len(part) for part in pixels]), np.concatenate(pixels).astype(np.float32))

    def __len__(self) -> int:
        return len(self.frame)


@dataclass(frozen=True, eq=False)
class Tracks:
    """Where a tracker finds each point in each key frame."""

    points: Points
    pixels: np.ndarray
    """(S, N, 2)."""
    confidence: np.ndarray
    """(S, N) in 0..1."""

    @property
    def seen(self) -> np.ndarray:
        return self.confidence > 0.5

    def __getitem__(self, which: np.ndarray) -> "Tracks":
        """Of these points only."""
        points = Points(self.points.frame[which], self.points.pixels[which])
        return Tracks(points, self.pixels[:, which], self.confidence[:, which])


class Depth(Protocol):
    """Answers "the depth at these points"."""

    def at(self, tracks: Tracks) -> np.ndarray:
        """(N,) camera z of each point in its own frame; NaN where it is not known."""
        ...


@dataclass(frozen=True, eq=False)
class DepthMaps:
    """Dense depth (H, W), by key frame."""

    maps: Mapping[int, np.ndarray]

    def at(self, tracks: Tracks) -> np.ndarray:
        """Read at the rounded pixel."""
        points = tracks.points
        depth = np.full(len(points), np.nan)
        x, y = np.rint(points.pixels).astype(int).T
        for frame, values in self.maps.items():
            own = points.frame == frame
            depth[own] = values[y[own], x[own]]
        return depth


@dataclass(frozen=True, eq=False)
class Geometry:
    """A back end's account of one window."""

    window: Window
    cameras: Cameras
    depth: Depth
    heatmaps: np.ndarray
    """(S, H, W) in 0..1: where to look."""
    reuse: Any = None
    """Work on the device that the back end's own tracker can take over. Dropping it costs only time."""

    def off_device(self) -> "Geometry":
        return replace(self, reuse=None)


class Tracker(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def fingerprint(self) -> str:
        """Of its weights, and of any setting that its name leaves out."""
        ...

    def track(self, geometry: Geometry, points: Points, progress: Progress) -> Tracks: ...


class Backend(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def fingerprint(self) -> str:
        """Of its weights, and of any setting that its name leaves out."""
        ...

    @property
    def tracker(self) -> Tracker:
        """The tracker to use when none is chosen."""
        ...

    @property
    def tolerance(self) -> float:
        """The error of its better points, in pixels, at which a set counts as half rigid."""
        ...

    @property
    def patch(self) -> int:
        """The side of the sampling patches when none is chosen."""
        ...

    @property
    def has_depth_maps(self) -> bool:
        """Whether its depth is `DepthMaps`, which point clouds and the pixel reward need."""
        ...

    def estimate(self, window: Window, progress: Progress) -> Geometry:
        """Cameras and heatmaps for every key frame, and depth for at least the reference frames."""
        ...
