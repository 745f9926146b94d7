"""The classic back end: texture saliency, optical flow and one fitted scene. No weights, no GPU."""

from dataclasses import dataclass

import numpy as np

from ..util.progress import Progress, silent
from ..video.windows import Window
from .fitting import triangulate
from .flow import FlowTracker
from .survey import Survey, survey_window
from .texture import texture_heatmaps
from .types import Geometry, Tracker, Tracks


@dataclass(frozen=True, eq=False)
class TriangulatedDepth:
    """There is no depth map: each point gets the depth that suits its own track best."""

    survey: Survey

    def at(self, tracks: Tracks) -> np.ndarray:
        return triangulate(self.survey.cameras, tracks)


@dataclass(frozen=True)
class ClassicBackend:
    """The cameras are the survey's. They are fitted to its corners, never to the points of Eq. 4."""

    name: str = "classic"
    tracker: Tracker = FlowTracker()
    patch: int = 8
    tolerance: float = 1.5
    """For another tracker's points. With optical flow, the survey itself ranks."""
    fingerprint: str = "classic"
    has_depth_maps: bool = False

    def estimate(self, window: Window, progress: Progress = silent) -> Geometry:
        survey = survey_window(window, progress)
        return Geometry(window, survey.cameras, TriangulatedDepth(survey), texture_heatmaps(window))


def survey_of(geometry: Geometry, progress: Progress = silent) -> Survey:
    """The classic back end has made it already. Any other's window is surveyed now."""
    if isinstance(geometry.depth, TriangulatedDepth):
        return geometry.depth.survey
    return survey_window(geometry.window, progress)
