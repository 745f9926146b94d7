"""How much the view changes over a window, and how long it stands still."""

from collections.abc import Sequence

import numpy as np

from ..video.clip import Frame
from .reprojection import Reprojection

_FREEZE = 8  # A frame has frozen when it is shown this many times, and four times as often as is usual in the clip.


def view_change(reprojection: Reprojection, kept: np.ndarray) -> float:
    """Pixels, from the (S, N) sightings of the points that belong to the scene.

    It is the smaller of two measures. A moving subject cannot raise the first, and a wobble cannot raise the
    second. Both measure reach rather than path length, so shaking earns nothing.
    """
    kept = kept & (kept.sum(axis=0) > 1)
    if not kept.any():
        return 0.0
    return min(_typical_point(reprojection.predicted, kept), _whole_picture(reprojection, kept))


def _typical_point(predicted: np.ndarray, kept: np.ndarray) -> float:
    followed = kept.any(axis=0)
    places = np.where(kept[..., None], predicted, np.nan)[:, followed]
    reach = np.linalg.norm(np.nanmax(places, axis=0) - np.nanmin(places, axis=0), axis=1)
    return float(np.median(reach * (len(kept) - 1) / (kept.sum(axis=0)[followed] - 1)))


def _whole_picture(reprojection: Reprojection, kept: np.ndarray) -> float:
    """The furthest that shift, zoom and roll, fitted leg by leg, carry the picture between any two key frames."""
    width, height = reprojection.geometry.window.size
    places = (reprojection.tracks.pixels - (width / 2, height / 2)) @ np.array([1, 1j])
    radius = np.hypot(width, height) / 12**0.5  # The root mean square over the picture.
    steps = np.zeros((len(kept), 2), complex)
    for leg, both in enumerate(kept[:-1] & kept[1:]):
        start = places[leg, both]
        if len(start) >= 8:
            design = np.column_stack([np.ones(len(start)), start / radius])
            steps[leg + 1] = np.linalg.lstsq(design, places[leg + 1, both] - start, rcond=None)[0]
    path = steps.cumsum(axis=0)
    return float(np.linalg.norm(path[:, None] - path, axis=-1).max())


def frozen_frames(frames: Sequence[Frame]) -> list[Frame]:
    """The frames on which the clip stops. Frames that are doubled throughout are only a lower frame rate."""
    distinct = list(dict.fromkeys(frames))
    if len(distinct) == 1:
        return distinct
    usual = sorted(frame.shown for frame in distinct)[(len(distinct) - 1) // 2]
    return [frame for frame in distinct if frame.shown >= max(_FREEZE, 4 * usual)]
