"""Back ends and trackers that another pack supplies as plain functions of arrays. docs/extending.md has examples."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..util.errors import VigorError
from ..util.fingerprints import fingerprint_of
from ..util.progress import Progress
from ..video.windows import Window
from .cameras import Cameras
from .flow import FlowTracker
from .texture import texture_heatmaps
from .types import Backend, DepthMaps, Geometry, Points, Tracker, Tracks


@dataclass(frozen=True)
class UserFunction:
    """A user's function. Its attributes `name` and `fingerprint`, if it has them, stand in for those derived here."""

    function: Callable[..., Any]

    @property
    def name(self) -> str:
        return str(getattr(self.function, "name", getattr(self.function, "__name__", type(self.function).__name__)))

    @cached_property
    def fingerprint(self) -> str:
        try:
            return fingerprint_of(getattr(self.function, "fingerprint", self.function))
        except (RuntimeError, TypeError) as error:  # Offloaded or sparse weights, or objects nested without end.
            raise VigorError(
                f"VIGOR cannot tell when '{self.name}' changes ({error}). Give the function a `fingerprint` "
                "attribute: any text that changes whenever its results would."
            ) from error

    def _checked_arrays(self, result: Any, **shapes: tuple[int, ...]) -> list[np.ndarray]:
        """The arrays or tensors that the function returned, as float arrays of these shapes."""
        parts = result if isinstance(result, tuple | list) else [result]
        found = [tuple(getattr(part, "shape", ())) for part in parts]
        if found != list(shapes.values()):
            wanted = ", ".join(f"{name} {shape}" for name, shape in shapes.items())
            raise VigorError(f"'{self.name}' returned arrays of the shapes {found}. It must return {wanted}.")
        return [
            np.array(part.detach().float().cpu().numpy() if hasattr(part, "detach") else part, float) for part in parts
        ]


@dataclass(frozen=True)
class FunctionBackend(UserFunction):
    """From key frames (S, H, W, 3) uint8 to intrinsics, world-to-camera extrinsics and depth maps."""

    tracker: Tracker = FlowTracker()
    patch: int = 8
    tolerance: float = 4.0
    has_depth_maps: bool = True

    def estimate(self, window: Window, progress: Progress) -> Geometry:
        frames = np.stack([frame.rgb for frame in window.key_frames])
        intrinsics, extrinsics, depth = self._checked_arrays(
            self.function(frames),
            intrinsics=(len(frames), 3, 3),
            extrinsics=(len(frames), 3, 4),
            depth=frames.shape[:3],
        )
        progress(1.0)
        cameras = Cameras(intrinsics, extrinsics)
        return Geometry(window, cameras, DepthMaps(dict(enumerate(depth))), texture_heatmaps(window))


@dataclass(frozen=True)
class FunctionTracker(UserFunction):
    """From frames (T, H, W, 3) uint8 and queries (N, 3) as (frame, x, y) to each point's pixels and confidence."""

    def track(self, geometry: Geometry, points: Points, progress: Progress) -> Tracks:
        frames, keys = np.stack([frame.rgb for frame in geometry.window.frames]), np.array(geometry.window.keys)
        queries = np.column_stack([keys[points.frame], points.pixels]).astype(np.float32)
        shape = len(frames), len(points)
        pixels, confidence = self._checked_arrays(self.function(frames, queries), tracks=(*shape, 2), confidence=shape)
        if not ((confidence >= 0) & (confidence <= 1)).all() or not np.isfinite(pixels[confidence > 0]).all():
            raise VigorError(
                f"'{self.name}' returned a confidence outside 0 to 1, or NaN for a point that it is confident of. "
                "Give a point that it has lost a confidence of 0."
            )
        progress(1.0)
        return Tracks(points, pixels[keys], confidence[keys])


def as_backend(backend: Any) -> Backend:
    if hasattr(backend, "estimate"):
        return backend
    if callable(backend):
        return FunctionBackend(backend)
    raise VigorError(f"A {type(backend).__name__} is not a back end. Pass one, or a function of the key frames.")


def as_tracker(tracker: Any) -> Tracker:
    if hasattr(tracker, "track"):
        return tracker
    if callable(tracker):
        return FunctionTracker(tracker)
    raise VigorError(f"A {type(tracker).__name__} is not a tracker. Pass one, or a function of frames and queries.")
