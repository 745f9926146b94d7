"""The pointwise reprojection error (section 4.2), for every back end and tracker."""

from dataclasses import dataclass, replace

import numpy as np

from ..geometry.cameras import inside
from ..geometry.types import Geometry, Tracks

MIN_CONFIDENCE = 0.05


@dataclass(frozen=True, eq=False)
class Reprojection:
    """Where geometry says that each point should be, against where it was tracked to."""

    geometry: Geometry
    tracks: Tracks
    depth: np.ndarray
    """(N,) of each point in its own frame."""
    predicted: np.ndarray
    """(S, N, 2); NaN behind the camera."""
    predicted_depth: np.ndarray
    """(S, N)."""
    distance: np.ndarray
    """(S, N) between the predicted and the tracked pixel."""
    valid: np.ndarray
    """(S, N): the set V of Eq. 4."""

    @property
    def error_px(self) -> float | None:
        """Eq. 4: the mean distance over the valid pairs of a point and another frame."""
        return float(self.distance[self.valid].mean()) if self.valid.any() else None

    def of_key_frames(self) -> "Reprojection":
        """The same, without the frames in between: enough to draw, and a tenth of the size."""
        window = self.geometry.window
        window = replace(window, frames=tuple(window.key_frames), keys=tuple(range(len(window.keys))))
        return replace(self, geometry=replace(self.geometry, window=window))


def reproject(geometry: Geometry, tracks: Tracks) -> Reprojection:
    points, size = tracks.points, geometry.window.size
    depth = geometry.depth.at(tracks)
    with np.errstate(invalid="ignore", divide="ignore"):
        depth = np.where(np.isfinite(depth) & (depth > 0), depth, np.nan)
        predicted, predicted_depth = geometry.cameras.project(
            geometry.cameras.unproject(points.frame, points.pixels, depth)
        )
        predicted[~(predicted_depth > 0)] = np.nan
    confident = tracks.confidence >= MIN_CONFIDENCE
    valid = (
        confident
        & confident[points.frame, np.arange(len(points))]
        & (np.arange(len(confident))[:, None] != points.frame)
        & inside(predicted, size)
        & inside(tracks.pixels, size)
    )
    distance = np.linalg.norm(predicted - tracks.pixels, axis=-1)
    return Reprojection(geometry, tracks, depth, predicted, predicted_depth, distance, valid)
