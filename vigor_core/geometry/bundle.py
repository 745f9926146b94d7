"""Fit one rigid scene, seen by a zooming pinhole camera, to point tracks.

A point is its pixel in its own frame plus an inverse depth, as in Eq. 1. That form stays well-behaved where
there is no parallax, so pans, zooms and flat walls need no special case. Levenberg-Marquardt minimises a robust
loss, with the depths eliminated by the Schur complement.
"""

from dataclasses import dataclass, replace
from operator import itemgetter

import cv2
import numpy as np

from .cameras import Cameras
from .types import Tracks

# Inverse depth, with the typical point at 1. The bounds keep points in front of the camera.
_FARTHEST, _NEAREST = 0.005, 12.0
_DEPTH_PRIOR = 0.02
# Priors on the log focal length. They decide only what the tracks leave open.
_LENS_PRIOR, _ZOOM_PRIOR = 2.0, 20_000.0
_TYPICAL_FOCAL = 0.85
# The scale of the loss at each step, in pixels. It ends near the error at which the reward stops trusting a point.
_SCALE = 1.7
_GENTLE = (30, 12, 6, 4, 3, 2, *[_SCALE] * 5)
_STRICT = (8, 2, 1, 0.7, 0.5, 0.5, 0.5, 1, *[_SCALE] * 3)
_PER_CAMERA = 7  # Rotation, translation and log focal length.


@dataclass(frozen=True, eq=False)
class _Scene:
    rotation: np.ndarray  # (S, 3, 3)
    translation: np.ndarray  # (S, 3)
    log_focal: np.ndarray  # (S,)
    inverse_depth: np.ndarray  # (N,)


class _Problem:
    """The sightings of points in frames other than their own, M in all, grouped by pair of frames."""

    def __init__(self, tracks: Tracks, seen: np.ndarray, centre: np.ndarray, stretch: float) -> None:
        self.frames, self.points = seen.shape
        frame, point = np.nonzero(seen & (np.arange(self.frames)[:, None] != tracks.points.frame))
        pair = frame * self.frames + tracks.points.frame[point]
        order = np.argsort(pair, kind="stable")
        self.frame, self.point, self.pair = frame[order], point[order], pair[order]
        self.home = tracks.points.frame[self.point]
        self.sightings = np.bincount(self.point)[self.point]
        self.groups = np.flatnonzero(np.diff(self.pair, prepend=-1, append=-1))
        self.start = ((tracks.points.pixels[self.point] - centre) / (1, stretch)).T
        self.found = ((tracks.pixels[self.frame, self.point] - centre) / (1, stretch)).T

    def residuals(self, scene: _Scene) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
        """(2, M) predicted minus found pixels, and the terms that their derivatives share."""
        turns = np.einsum("jab,icb->jiac", scene.rotation, scene.rotation)
        shifts = scene.translation[:, None] - np.einsum("jiab,ib->jia", turns, scene.translation)
        turn, shift = turns.reshape(-1, 9).T[:, self.pair].reshape(3, 3, -1), shifts.reshape(-1, 3).T[:, self.pair]
        focal, near = np.exp(scene.log_focal), scene.inverse_depth[self.point]
        ray = self.start / focal[self.home]
        local = turn[:, 0] * ray[0] + turn[:, 1] * ray[1] + turn[:, 2] + shift * near
        z = np.maximum(local[2], 0.02)
        plane, focal = local[:2] / z, focal[self.frame]
        return plane * focal - self.found, (turn, shift, ray, near, plane, focal, focal / z)

    def depth_slope(self, terms: tuple[np.ndarray, ...]) -> np.ndarray:
        """(2, M) the derivative of the residuals by inverse depth."""
        _, shift, _, _, plane, _, gain = terms
        return gain * (shift[:2] - plane * shift[2])

    def camera_slopes(self, terms: tuple[np.ndarray, ...]) -> np.ndarray:
        """(14, 2, M) the derivatives by the camera that sees the point, then by the point's own camera."""
        turn, _, (u, v), near, plane, focal, gain = terms
        x, y = plane
        zero = np.zeros_like(x)
        a, b, c = (gain * (turn[:2] - plane[:, None] * turn[2])).transpose(1, 0, 2)
        seeing = [
            focal * np.stack([-x * y, -1 - y * y]),
            focal * np.stack([1 + x * x, x * y]),
            focal * np.stack([-y, x]),
            np.stack([gain * near, zero]),
            np.stack([zero, gain * near]),
            -gain * near * plane,
            focal * plane,
        ]
        own = [b - c * v, c * u - a, a * v - b * u, -a * near, -b * near, -c * near, -a * u - b * v]
        return np.stack(seeing + own)

    def per_point(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.point, values, self.points)


def fit_cameras(tracks: Tracks, size: tuple[int, int], stretch: float) -> Cameras:
    """The cameras that best explain the tracks. Tracks that fit no rigid scene have little pull."""
    centre = np.array(size) / 2
    problem = _Problem(tracks, tracks.confidence > 0.5, centre, stretch)
    lens = float(np.log(_TYPICAL_FOCAL * max(size)))
    count = problem.frames
    scene = _Scene(
        np.tile(np.eye(3), (count, 1, 1)), np.zeros((count, 3)), np.full(count, lens), np.ones(problem.points)
    )
    if problem.point.size:
        scene = _best_fit(problem, scene, (tracks.points.pixels[:, 1] - centre[1]) / size[1], lens)

    intrinsics = np.tile(np.eye(3), (count, 1, 1))
    intrinsics[:, (0, 1), (0, 1)] = np.exp(scene.log_focal)[:, None] * (1, stretch)
    intrinsics[:, :2, 2] = centre
    return Cameras(intrinsics, np.concatenate([scene.rotation, scene.translation[..., None]], axis=2))


def _best_fit(problem: _Problem, flat: _Scene, height: np.ndarray, lens: float) -> _Scene:
    """The loss has false minima, so the fit starts several times and keeps the best.

    A tilted wall can pass for a turn of the camera, hence two reliefs. A moving subject can pass for parallax,
    hence a start that shuts outliers out early. And small moves look alike with near and far swapped.
    """
    floor, ceiling = (replace(flat, inverse_depth=1 + tilt * height) for tilt in (1, -1))
    starts = ((floor, _GENTLE), (ceiling, _GENTLE), (floor, _STRICT))
    fits = [_descend(problem, start, lens, scales) for start, scales in starts]
    fits.append(_descend(problem, _reversed(min(fits, key=itemgetter(0))[1]), lens, _GENTLE[2:]))
    return _descend(problem, min(fits, key=itemgetter(0))[1], lens, (_SCALE,) * 20)[1]


def triangulate(cameras: Cameras, tracks: Tracks, seen: np.ndarray) -> np.ndarray:
    """(N,) the depth in its own frame that best explains each track, for cameras from `fit_cameras`."""
    first = cameras.intrinsics[0]
    problem = _Problem(tracks, seen, first[:2, 2], first[1, 1] / first[0, 0])
    poses = cameras.extrinsics
    scene = _Scene(poses[..., :3], poses[..., 3], np.log(cameras.intrinsics[:, 0, 0]), np.ones(problem.points))
    for scale in (100, 30, 8, 4, 2, 2):
        scene = _refit_depths(problem, scene, scale)
    return 1 / scene.inverse_depth


def _weights(residuals: np.ndarray, scale: float) -> np.ndarray:
    return 1 / (1 + (residuals**2).sum(axis=0) / scale**2)


def _misfit(problem: _Problem, residuals: np.ndarray, scale: float) -> np.ndarray:
    """(M,) from 0 to 1, alike for all sightings of a point: the Geman-McClure loss of its whole track."""
    mean_square = problem.per_point((residuals**2).sum(axis=0))[problem.point] / problem.sightings
    return mean_square / (mean_square + scale**2)


def _refit_depths(problem: _Problem, scene: _Scene, scale: float) -> _Scene:
    residuals, terms = problem.residuals(scene)
    slope, weights = problem.depth_slope(terms), _weights(residuals, scale)
    curvature = problem.per_point(weights * (slope**2).sum(axis=0)) + _DEPTH_PRIOR
    gradient = problem.per_point(weights * (slope * residuals).sum(axis=0)) + _DEPTH_PRIOR * (scene.inverse_depth - 1)
    return replace(scene, inverse_depth=(scene.inverse_depth - gradient / curvature).clip(_FARTHEST, _NEAREST))


def _reversed(scene: _Scene) -> _Scene:
    """Nearly the same image motion, from a scene with near and far swapped."""
    middle = float(np.median(scene.inverse_depth))
    x, y, z = scene.translation.T * 2 * middle
    turns = _rotations(np.column_stack([-y, x, 0 * z]))
    inverse_depth = (2 * middle - scene.inverse_depth).clip(_FARTHEST, _NEAREST)
    return _Scene(turns @ scene.rotation, scene.translation * (-1, -1, 1), scene.log_focal, inverse_depth)


def _rotations(vectors: np.ndarray) -> np.ndarray:
    return np.stack([cv2.Rodrigues(vector)[0] for vector in vectors])


def _descend(problem: _Problem, scene: _Scene, lens: float, scales: tuple[float, ...]) -> tuple[float, _Scene]:
    """One damped step at each scale of the loss, in pixels. Returns the last cost with the scene."""
    zoom = np.diff(np.eye(problem.frames), axis=0)
    focal_prior = _LENS_PRIOR * np.eye(problem.frames) + _ZOOM_PRIOR * zoom.T @ zoom

    def cost(scene: _Scene, residuals: np.ndarray, scale: float) -> float:
        off = scene.log_focal - lens
        priors = off @ focal_prior @ off + _DEPTH_PRIOR * ((scene.inverse_depth - 1) ** 2).sum()
        return float(scale**2 * _misfit(problem, residuals, scale).sum() + priors)

    damping = 1e-4
    residuals, terms = problem.residuals(scene)
    for scale in scales:
        before = after = cost(scene, residuals, scale)
        system = _NormalEquations(problem, scene, residuals, terms, scale)
        system.cameras[6::_PER_CAMERA, 6::_PER_CAMERA] += focal_prior
        system.camera_gradient[6::_PER_CAMERA] += focal_prior @ (scene.log_focal - lens)
        for _ in range(5):
            trial = _refit_depths(problem, system.step(scene, damping), scale)
            outcome = problem.residuals(trial)
            if (trial_cost := cost(trial, outcome[0], scale)) < before:
                scene, (residuals, terms), after, damping = trial, outcome, trial_cost, max(damping / 8, 1e-8)
                break
            damping *= 10
        if scale == scales[-1] and after > before * 0.999:
            break
    return after, scene


class _NormalEquations:
    """The weighted least-squares system around one scene."""

    def __init__(
        self, problem: _Problem, scene: _Scene, residuals: np.ndarray, terms: tuple[np.ndarray, ...], scale: float
    ) -> None:
        root = 1 - _misfit(problem, residuals, scale)
        slopes, residuals = problem.camera_slopes(terms) * root, residuals * root
        near = scene.inverse_depth
        depth = problem.depth_slope(terms) * root
        self.depth_gradient = problem.per_point((depth * residuals).sum(axis=0)) + _DEPTH_PRIOR * (near - 1)
        # A point that presses against a bound stays there, and the cameras must explain it as it is.
        free = ~(((near <= _FARTHEST) & (self.depth_gradient > 0)) | ((near >= _NEAREST) & (self.depth_gradient < 0)))
        depth *= free[problem.point]
        self.depth_gradient *= free
        self.depths = problem.per_point((depth**2).sum(axis=0)) + _DEPTH_PRIOR

        unknowns = problem.frames * _PER_CAMERA
        self.cameras, self.camera_gradient = np.zeros((unknowns, unknowns)), np.zeros(unknowns)
        self.coupling = np.zeros((unknowns, problem.points))
        coupling, each = (slopes * depth).sum(axis=1), np.arange(_PER_CAMERA)
        for start, end in zip(problem.groups[:-1], problem.groups[1:], strict=True):
            rows = np.concatenate([problem.frame[start] * _PER_CAMERA + each, problem.home[start] * _PER_CAMERA + each])
            block = slopes[..., start:end].reshape(len(rows), -1)
            self.cameras[rows[:, None], rows] += block @ block.T
            self.camera_gradient[rows] += block @ residuals[:, start:end].ravel()
            self.coupling[rows[:, None], problem.point[start:end]] += coupling[:, start:end]

    def step(self, scene: _Scene, damping: float) -> _Scene:
        depths = self.depths * (1 + damping)
        through = self.coupling / depths
        reduced = self.cameras + np.diag(damping * np.diag(self.cameras) + 1e-2) - through @ self.coupling.T
        change = np.linalg.solve(reduced, through @ self.depth_gradient - self.camera_gradient)
        deeper = -(self.depth_gradient + change @ self.coupling) / depths
        change = change.reshape(-1, _PER_CAMERA)
        turns = _rotations(change[:, :3])
        return _Scene(
            turns @ scene.rotation,
            np.einsum("sab,sb->sa", turns, scene.translation) + change[:, 3:6],
            scene.log_focal + change[:, 6].clip(-0.5, 0.5),
            (scene.inverse_depth + deeper).clip(_FARTHEST, _NEAREST),
        )
