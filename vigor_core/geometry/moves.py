"""How the camera moves, from the set's corners: how far, with how much depth, and by what names."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, get_args

import cv2
import numpy as np

from .survey import Survey

CameraMove = Literal[
    "locked",
    "pan_left",
    "pan_right",
    "tilt_up",
    "tilt_down",
    "truck_left",
    "truck_right",
    "pedestal_up",
    "pedestal_down",
    "dolly_in",
    "dolly_out",
    "zoom_in",
    "zoom_out",
    "orbit_left",
    "orbit_right",
    "roll",
    "shake",
]
CAMERA_MOVES: tuple[CameraMove, ...] = get_args(CameraMove)

_HELD = 7.0  # Pixels. A camera that carries the set less far than this looks locked.
_MINOR = 0.3  # A move that is less than this share of the strongest is not named.
_SHAKING = 1.0
# The names of each axis, forwards and backwards. Axes are OpenCV's: x to the right, y down, z ahead.
_AXES: tuple[tuple[CameraMove, CameraMove], ...] = (
    ("pan_right", "pan_left"),
    ("tilt_down", "tilt_up"),
    ("zoom_in", "zoom_out"),
    ("truck_right", "truck_left"),
    ("pedestal_down", "pedestal_up"),
    ("dolly_in", "dolly_out"),
    ("orbit_right", "orbit_left"),
    ("roll", "roll"),
)


@dataclass(frozen=True, eq=False)
class PictureMotion:
    """The corners' shifts (I, N, 2) in each interval, split by what explains them."""

    flat: np.ndarray
    """What sliding, scaling and rolling one still picture would give."""
    planar: np.ndarray
    """What a homography would give: a camera that turns on the spot, or that sees one plane."""
    actual: np.ndarray


def picture_motion(survey: Survey, weights: np.ndarray, stretch: float) -> PictureMotion:
    """Both fits are robust, and listen to the corners by their `weights` (I, N)."""
    places = (survey.tracks.pixels - np.array(survey.size) / 2) / (1, stretch) / max(survey.size)
    actual = np.diff(survey.tracks.pixels, axis=0) / (1, stretch)
    flat, planar = np.zeros((2, *actual.shape))
    for interval, weight in enumerate(weights):
        present = np.flatnonzero(survey.tracks.seen[interval])
        if np.count_nonzero(weight) < 8:
            flat[interval] = planar[interval] = actual[interval]
            continue
        x, y = places[interval, present].T
        one, zero, (u, v) = np.ones_like(x), np.zeros_like(x), places[interval + 1, present].T
        still = [(one, zero), (zero, one), (x, zero), (zero, y), (-y, x)]
        homography = [*still, (y, x), (x * u, x * v), (y * u, y * v)]
        for fitted, terms in ((flat, still), (planar, homography)):
            fitted[interval, present] = _robust_fit(np.array(terms).T, actual[interval, present], weight[present])
    return PictureMotion(flat, planar, actual)


def _robust_fit(design: np.ndarray, shifts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(N, 2) the fit of `design` (N, 2, K) to the shifts that has about the least absolute error."""
    rows, trust = design.reshape(-1, design.shape[2]), weights
    for _ in range(6):
        weighted = rows.T * trust.repeat(2)
        fitted = (
            rows @ np.linalg.solve(weighted @ rows + 1e-9 * np.eye(len(weighted)), weighted @ shifts.ravel())
        ).reshape(-1, 2)
        trust = weights / (0.1 + np.linalg.norm(shifts - fitted, axis=1)) ** 1.5
    return fitted


def move_sizes(survey: Survey, weights: np.ndarray, has_depth: bool) -> dict[CameraMove, float]:
    """The pixels by which each move carries a typical corner of the set, which `weights` (I, N) picks out.

    Without depth in the picture nothing tells a truck from a pan, or a dolly from a zoom, so they count as the latter.
    """
    cameras, points = survey.cameras, survey.tracks.points
    depths = cameras.project(cameras.unproject(points.frame, points.pixels, survey.depth))[1]
    radius = np.hypot(*survey.size) / 12**0.5  # The root mean square over the picture.
    steps = np.zeros((len(weights) + 1, len(_AXES)))
    for interval, weight in enumerate(weights):
        counted = (weight > 0) & (depths[interval] > 0)
        if counted.sum() < 8:
            continue
        (before, after), (focal, next_focal) = (
            cameras.extrinsics[interval : interval + 2],
            cameras.intrinsics[interval : interval + 2, 0, 0],
        )
        turn = before[:, :3] @ after[:, :3].T
        (pitch, yaw, roll), way = cv2.Rodrigues(turn)[0].ravel(), before[:, 3] - turn @ after[:, 3]
        on_the_spot = np.array([focal * yaw, -focal * pitch, radius * np.log(next_focal / focal)])
        travelling = way * np.median(1 / depths[interval, counted]) * (focal, focal, radius)
        if not has_depth:
            on_the_spot, travelling = on_the_spot + travelling, 0 * travelling
        steps[interval + 1] = *on_the_spot, *travelling, 0, radius * roll
    # The fit often trades a little zoom against dolly. Only what is left of the two is a move.
    zoom, dolly = steps[:, [2, 5]].sum(axis=0)
    if zoom * dolly < 0:
        steps[:, [2, 5]] = steps[:, [2, 5]].sum(axis=1, keepdims=True) * (np.abs([zoom, dolly]) > abs(zoom - dolly) / 2)
    # An orbit is a truck with a pan against it.
    pan, truck = steps[:, [0, 3]].sum(axis=0)
    if pan * truck < 0 and 0.5 < -pan / truck < 2.5:
        steps[:, 6], steps[:, [0, 3]] = steps[:, 3], 0
    sizes: dict[CameraMove, float] = {}
    for names, path in zip(_AXES, steps.cumsum(axis=0).T, strict=True):
        for name, signed in zip(names, (path, -path), strict=True):
            sizes[name] = max(sizes.get(name, 0), float((signed - np.minimum.accumulate(signed)).max()))
    return sizes


def named_moves(sizes: Mapping[CameraMove, float], travel: float, shake: float) -> tuple[CameraMove, ...]:
    """Strongest first. `travel` is how far the set is carried in the picture, and `shake` its jitter."""
    if travel < _HELD:
        return ("shake",) if shake > _SHAKING else ("locked",)
    least = max(_MINOR * max(sizes.values()), 1e-3)
    if shake > _SHAKING:
        # Shaking alone carries the picture a few times its jitter.
        sizes = {**{name: size for name, size in sizes.items() if size > 3 * shake}, "shake": max(3 * shake, least)}
    return tuple(name for name in sorted(sizes, key=lambda name: -sizes[name]) if sizes[name] >= least)
