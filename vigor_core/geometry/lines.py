"""Do straight lines stay straight? A picture that runs in one direction can pass for depth, but it bends them."""

import cv2
import numpy as np

from ..video.windows import Window
from .flow import follow
from .survey import under_mask
from .types import Points

_SHORTEST, _MOST_LINES, _SAMPLES = 48, 20, 7
_FEWEST_LINES, _ENOUGH_LINES = 4, 8
_STRAIGHT = 1.3, 0.7  # Pixels by which edges curve in camera footage, with the fewest and with enough of them.
_FEWEST_CURVED = 3  # One or two always may: the outline of a round thing, or an edge that crosses a step in depth.


def line_curvature(window: Window) -> float:
    """Pixels by which the first frame's long straight edges come to curve, beyond what they do in camera footage.

    It is that of a typical edge among the more curved half, since an edge along the direction of a melt stays straight.
    It is 0 if there are too few to tell.
    """
    found = cv2.createLineSegmentDetector().detect(window.frames[0].half)[0]
    ends = np.empty((0, 2, 2)) if found is None else 2 * found.reshape(-1, 2, 2)
    lengths = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
    ends = ends[np.argsort(-lengths)[: min(np.count_nonzero(lengths > _SHORTEST), _MOST_LINES)]]
    if len(ends) < _FEWEST_LINES:
        return 0.0
    along = np.linspace(0.05, 0.95, _SAMPLES)[:, None]
    points = Points.join([0], [(ends[:, :1] * (1 - along) + ends[:, 1:] * along).reshape(-1, 2)])
    tracks = follow(window, points, leaps=False)
    shape = len(window.keys), len(ends), _SAMPLES
    whole = (tracks.seen & ~under_mask(window, tracks.pixels)).reshape(shape).all(axis=2)
    places = tracks.pixels.reshape(*shape, 2)
    # The smaller singular value is the points' spread across the line that fits them best.
    spread = np.linalg.svd(places - places.mean(axis=2, keepdims=True), compute_uv=False)[..., 1] / _SAMPLES**0.5
    followed = whole.sum(axis=0) > len(whole) / 3
    if followed.sum() < _FEWEST_LINES:
        return 0.0
    curvatures = np.sort((spread * whole).max(axis=0)[followed])
    typical = min(np.quantile(curvatures, 0.7, method="lower"), curvatures[-_FEWEST_CURVED])
    return float(max(typical - np.interp(len(curvatures), (_FEWEST_LINES, _ENOUGH_LINES), _STRAIGHT), 0))
