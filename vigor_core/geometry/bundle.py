"""Bundle adjustment: one rigid scene, seen through one zooming lens, that explains point tracks.

A point is its pixel in its own frame plus an inverse depth, as in Eq. 1. That form stays well-behaved where
there is no parallax, so pans, zooms and flat walls need no special case. Levenberg-Marquardt minimises a robust
loss, with the depths eliminated by the Schur complement.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from .cameras import distort, undistort
from .types import Tracks

# Inverse depth, with the typical point at 1. The bounds keep points in front of the camera.
FARTHEST, NEAREST = 0.005, 12.0
TYPICAL_FOCAL = 0.85 * 518
RADIUS = 300.0
"""Pixels. `Model.lens` holds the distortion at this distance from the centre."""
# The priors decide only what the tracks leave open. Like the loss, they are in square pixels.
_DEPTH_PRIOR, _FOCAL_PRIOR, _ZOOM_PRIOR = 0.002, 0.1, 2_000.0
_LENS_PRIOR = np.array([100.0, 10.0])
_LENS_LIMIT = np.array([0.25, 0.7])
_PER_CAMERA = 7  # Rotation, translation and log focal length.


@dataclass(frozen=True, eq=False)
class Model:
    rotation: np.ndarray
    """(S, 3, 3), world to camera."""
    translation: np.ndarray
    """(S, 3)."""
    log_focal: np.ndarray
    """(S,)."""
    lens: np.ndarray
    """The radial distortion, and the log of fy / fx beyond what the file declares: footage is often squeezed."""
    inverse_depth: np.ndarray
    """(N,)."""


class _Projection(NamedTuple):
    """Residuals (2, M), predicted minus tracked, and the terms that their derivatives share."""

    residuals: np.ndarray
    rotation: np.ndarray
    translation: np.ndarray
    ray: np.ndarray
    inverse_depth: np.ndarray
    plane: np.ndarray
    focal: np.ndarray
    z: np.ndarray


class Problem:
    """The observations of points in frames other than their own, M in all, one point after the other."""

    def __init__(
        self,
        tracks: Tracks,
        centre: np.ndarray,
        stretch: float,
        whitening: np.ndarray | None = None,
        weights: np.ndarray | None = None,
    ) -> None:
        """`whitening` (N, 2, 2) shrinks a residual in the directions in which its track is unsure."""
        self.frames, self.points = tracks.confidence.shape
        seen = tracks.seen & (np.arange(self.frames)[:, None] != tracks.points.frame)
        self.point, self.frame = np.nonzero(seen.T)
        self.home = tracks.points.frame[self.point]
        self.counts = seen.sum(axis=0)[self.point]
        self.stretch = stretch
        self.start = np.ascontiguousarray((tracks.points.pixels[self.point] - centre).T)
        self.tracked = np.ascontiguousarray((tracks.pixels[self.frame, self.point] - centre).T)
        self.whitening = None if whitening is None else np.ascontiguousarray(whitening[self.point].transpose(1, 2, 0))
        self.weights = np.ones(len(self.point)) if weights is None else weights[self.point]

    def project(self, model: Model) -> _Projection:
        rotations = np.einsum("jab,icb->acji", model.rotation, model.rotation)
        translations = model.translation.T[:, :, None] - np.einsum("abji,ib->aji", rotations, model.translation)
        pair = self.frame * self.frames + self.home
        rotation, translation = rotations.reshape(3, 3, -1).take(pair, 2), translations.reshape(3, -1).take(pair, 1)
        focal = np.exp(model.log_focal) * np.array([[1], [self.stretch * np.exp(model.lens[1])]])
        distortion, inverse_depth = model.lens[0] / RADIUS**2, model.inverse_depth[self.point]
        ray = undistort(self.start, distortion) / focal.take(self.home, 1)
        local = rotation[:, 0] * ray[0] + rotation[:, 1] * ray[1] + rotation[:, 2] + translation * inverse_depth
        z = np.maximum(local[2], 0.02)
        plane, focal = local[:2] / z, focal.take(self.frame, 1)
        residuals = self.whitened(distort(plane * focal, distortion) - self.tracked)
        return _Projection(residuals, rotation, translation, ray, inverse_depth, plane, focal, z)

    def whitened(self, values: np.ndarray) -> np.ndarray:
        """Of (..., 2, M)."""
        if self.whitening is None:
            return values
        return self.whitening[:, 0] * values[..., :1, :] + self.whitening[:, 1] * values[..., 1:, :]

    def depth_jacobian(self, at: _Projection) -> np.ndarray:
        """(2, M) by inverse depth. The Jacobians leave out the slight effect of distortion on them."""
        return self.whitened(at.focal / at.z * (at.translation[:2] - at.plane * at.translation[2]))

    def camera_jacobian(self, at: _Projection) -> np.ndarray:
        """(14, 2, M) by the camera that sees the point, then by the point's own camera."""
        (u, v), (x, y), inverse_depth, zero = at.ray, at.plane, at.inverse_depth, np.zeros_like(at.z)
        # How the image point moves when the 3D point moves along each axis of its own camera.
        a, b, c = ((at.rotation[:2] - at.plane[:, None] * at.rotation[2]) / at.z).transpose(1, 0, 2)
        shift = inverse_depth / at.z
        # By the observing camera: three rotations, then three translations. Its focal length follows below.
        observing = [(-x * y, -1 - y * y), (1 + x * x, x * y), (-y, x), (shift, zero), (zero, shift), -shift * at.plane]
        # By the camera that the point was sampled in: the same six, and its focal length.
        own = [
            b - c * v,
            c * u - a,
            a * v - b * u,
            -a * inverse_depth,
            -b * inverse_depth,
            -c * inverse_depth,
            -a * u - b * v,
        ]
        return self.whitened(np.array([*observing, at.plane, *own]) * at.focal)

    def per_point(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.point, values, self.points)

    def misfit(self, residuals: np.ndarray, scale: float) -> np.ndarray:
        """(M,) from 0 to 1, alike for all observations of a point: the Geman-McClure loss of its whole track."""
        mean_square = self.per_point(residuals[0] ** 2 + residuals[1] ** 2)[self.point] / self.counts
        return mean_square / (mean_square + scale**2)


def refit_depths(problem: Problem, model: Model, steps: int = 1) -> Model:
    """Gauss-Newton on each point's inverse depth, with the cameras held."""
    for _ in range(steps):
        at = problem.project(model)
        jacobian = problem.depth_jacobian(at)
        curvature = problem.per_point((jacobian**2).sum(axis=0)) + _DEPTH_PRIOR
        gradient = problem.per_point((jacobian * at.residuals).sum(axis=0)) + _DEPTH_PRIOR * (model.inverse_depth - 1)
        model = replace(model, inverse_depth=(model.inverse_depth - gradient / curvature).clip(FARTHEST, NEAREST))
    return model


def rotation_matrices(vectors: np.ndarray) -> np.ndarray:
    return np.stack([cv2.Rodrigues(vector)[0] for vector in vectors])


def descend(problem: Problem, model: Model, scales: tuple[float, ...], free_lens: bool = False) -> tuple[float, Model]:
    """One damped step at each scale of the loss, in pixels. Returns the last cost with the model."""
    zoom = np.diff(np.eye(problem.frames), axis=0)
    focal_prior = _FOCAL_PRIOR * np.eye(problem.frames) + _ZOOM_PRIOR * zoom.T @ zoom
    focals = slice(6, problem.frames * _PER_CAMERA, _PER_CAMERA)

    def cost(model: Model, at: _Projection, scale: float) -> float:
        off = model.log_focal - np.log(TYPICAL_FOCAL)
        priors = off @ focal_prior @ off + _LENS_PRIOR @ model.lens**2
        priors += _DEPTH_PRIOR * ((model.inverse_depth - 1) ** 2).sum()
        return float(scale**2 * problem.weights @ problem.misfit(at.residuals, scale) + priors)

    damping, at = 1e-4, problem.project(model)
    for scale in scales:
        before = after = cost(model, at, scale)
        system = _NormalEquations(problem, model, at, scale, free_lens)
        system.cameras[focals, focals] += focal_prior
        system.camera_gradient[focals] += focal_prior @ (model.log_focal - np.log(TYPICAL_FOCAL))
        for _ in range(4):
            trial = refit_depths(problem, system.step(model, damping))
            trial_at = problem.project(trial)
            if (trial_cost := cost(trial, trial_at, scale)) < before:
                model, at, after, damping = trial, trial_at, trial_cost, max(damping / 8, 1e-8)
                break
            damping *= 20
        if scale == scales[-1] and after > before * 0.998:
            break
    return after, model


class _NormalEquations:
    """The weighted least-squares system around one model. The lens's two unknowns come after the cameras'."""

    def __init__(self, problem: Problem, model: Model, at: _Projection, scale: float, free_lens: bool) -> None:
        # Iteratively reweighted least squares: each observation is scaled by the root of its robust weight.
        root = (1 - problem.misfit(at.residuals, scale)) * np.sqrt(problem.weights)
        residuals, depth = at.residuals * root, problem.depth_jacobian(at) * root
        inverse_depth = model.inverse_depth
        gradient = problem.per_point((depth * residuals).sum(axis=0)) + _DEPTH_PRIOR * (inverse_depth - 1)
        # A point that presses against a bound stays there, and the cameras must explain it as it is.
        free = ~(((inverse_depth <= FARTHEST) & (gradient > 0)) | ((inverse_depth >= NEAREST) & (gradient < 0)))
        depth *= free[problem.point]
        self.depth_gradient = gradient * free
        self.depths = problem.per_point((depth**2).sum(axis=0)) + _DEPTH_PRIOR

        # Each observation depends on 16 unknowns: its two cameras and the lens, whose derivatives are numerical.
        count, unknowns = len(root), problem.frames * _PER_CAMERA + 2
        derivatives = np.zeros((16, 2, count))
        derivatives[:14] = problem.camera_jacobian(at)
        for term, nudge in enumerate(np.eye(2) * 1e-4 if free_lens else ()):
            derivatives[14 + term] = (
                problem.project(replace(model, lens=model.lens + nudge)).residuals - at.residuals
            ) / 1e-4
        derivatives *= root
        # Scatter those 16 into the dense Jacobian over all unknowns.
        rows = np.empty((16, count), int)
        rows[:7], rows[7:14] = (frame * _PER_CAMERA + np.arange(7)[:, None] for frame in (problem.frame, problem.home))
        rows[14:] = [[unknowns - 2], [unknowns - 1]]
        jacobian = np.zeros((2, count, unknowns))
        jacobian.reshape(2, -1)[:, (rows + np.arange(count) * unknowns).ravel()] = derivatives.swapaxes(0, 1).reshape(
            2, -1
        )
        jacobian = jacobian.reshape(-1, unknowns)
        self.cameras, self.camera_gradient = jacobian.T @ jacobian, residuals.ravel() @ jacobian
        self.cameras[-2:, -2:] += np.diag(_LENS_PRIOR)
        self.camera_gradient[-2:] += _LENS_PRIOR * model.lens * free_lens
        # The off-diagonal block, between the cameras and the depths.
        cells, coupling = (
            rows * problem.points + problem.point,
            derivatives[:, 0] * depth[0] + derivatives[:, 1] * depth[1],
        )
        self.coupling = np.bincount(cells.ravel(), coupling.ravel(), unknowns * problem.points).reshape(unknowns, -1)

    def step(self, model: Model, damping: float) -> Model:
        """Solve for the cameras in the Schur complement, then substitute back for the depths."""
        depths = self.depths * (1 + damping)
        eliminated = self.coupling / depths
        reduced = self.cameras + np.diag(damping * np.diag(self.cameras) + 1e-2) - eliminated @ self.coupling.T
        change = np.linalg.solve(reduced, eliminated @ self.depth_gradient - self.camera_gradient)
        deeper = -(self.depth_gradient + change @ self.coupling) / depths
        cameras = change[:-2].reshape(-1, _PER_CAMERA)
        rotations = rotation_matrices(cameras[:, :3])
        return Model(
            rotations @ model.rotation,
            np.einsum("sab,sb->sa", rotations, model.translation) + cameras[:, 3:6],
            model.log_focal + cameras[:, 6].clip(-0.5, 0.5),
            (model.lens + change[-2:]).clip(-_LENS_LIMIT, _LENS_LIMIT),
            (model.inverse_depth + deeper).clip(FARTHEST, NEAREST),
        )
