"""The survey of a window: corners, the one rigid scene that best explains them, and what it leaves unexplained."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from ..util.progress import Progress, silent, sub_progress
from ..video.windows import Window
from .cameras import Cameras, inside
from .corners import track_corners
from .fitting import fit_cameras, triangulate
from .patches import RADIUS
from .types import Tracks

LOCKED = 3.0
"""Pixels. A corner that gets less far than this over a window stands still."""
_LOCKED_SHARE, _FEWEST = 0.4, 12
_SURE = 0.3  # Pixels. A residual is discounted in any direction in which the track is less sure than this.


@dataclass(frozen=True, eq=False)
class Survey:
    size: tuple[int, int]
    tracks: Tracks
    masked: np.ndarray
    """(N,) whether the corner lies on the mask or on a subject that was found. Those take no part in the fit."""
    hidden: np.ndarray
    """(S, N) whether another corner has gone under one of those. It then counts as not seen."""
    whitening: np.ndarray
    """(N, 2, 2) shrinks an offset in the directions in which the track is unsure, such as along an edge."""
    locked: bool
    """Whether enough of the picture's border stands still."""
    cameras: Cameras
    depth: np.ndarray
    """(N,) in each corner's own frame."""
    predicted: np.ndarray
    """(S, N, 2)."""
    residuals: np.ndarray
    """(S, N, 2) tracked minus predicted, whitened. 0 where it is not seen."""
    patch_ncc: np.ndarray
    """(N,) for a lost corner, how much it ever looks like itself again where the scene puts it. Otherwise NaN."""

    @cached_property
    def precision(self) -> np.ndarray:
        return _precision(self.whitening)

    @cached_property
    def errors(self) -> np.ndarray:
        """(N,) the root mean square residual of each track. Its depth takes up half an observation."""
        return np.sqrt((self.residuals**2).sum(axis=(0, 2)) / (self.tracks.seen.sum(axis=0) - 1.5).clip(0.5))


def survey_window(window: Window, progress: Progress = silent) -> Survey:
    corners = track_corners(window, sub_progress(progress, 0, 0.6))
    points, covered = corners.tracks.points, under_mask(window, corners.tracks.pixels)
    masked = covered[points.frame, np.arange(len(points))]
    hidden = covered & ~masked
    tracks = replace(corners.tracks, confidence=corners.tracks.confidence * ~hidden)
    variances, axes = np.linalg.eigh(corners.templates.covariances.astype(float))
    whitening = (axes / np.sqrt(1 + variances.clip(0) / _SURE**2)[:, None]) @ axes.swapaxes(1, 2)

    weights = np.sqrt(_precision(whitening)) * (0.1 + 1.5 * outwardness(points.pixels, window.size) ** 2)
    # A fit can explain a subject in front of a locked camera as a near thing that the camera moves past.
    reach = reach_of(whitened(whitening, np.diff(tracks.pixels, axis=0)), tracks.seen[:-1] & tracks.seen[1:])
    say = _precision(whitening) * outwardness(points.pixels, window.size) ** 2 * (tracks.seen.sum(axis=0) - 1) * ~masked
    locked = bool(say[reach < LOCKED].sum() > _LOCKED_SHARE * say.sum())
    used = ~masked & (reach < 2 * LOCKED) if locked else ~masked
    if np.count_nonzero(tracks.seen[:, used]) < _FEWEST * len(tracks.seen):  # The subject is all there is to follow.
        used = np.ones_like(used)
    cameras = fit_cameras(tracks[used], window.size, window.frames[0].stretch, whitening[used], weights[used])
    depth = triangulate(cameras, tracks, whitening)
    predicted = cameras.project(cameras.unproject(points.frame, points.pixels, depth))[0]
    offsets = np.where(tracks.seen[..., None], np.nan_to_num(tracks.pixels - predicted).clip(-1e3, 1e3), 0)
    progress(1.0)
    return Survey(
        window.size,
        tracks,
        masked,
        hidden,
        whitening,
        locked,
        cameras,
        depth,
        predicted,
        whitened(whitening, offsets),
        corners.patch_ncc(predicted, window.size),
    )


def whitened(whitening: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Of offsets (..., N, 2)."""
    return whitening[..., 0] * offsets[..., :1] + whitening[..., 1] * offsets[..., 1:]


def reach_of(shifts: np.ndarray, carried: np.ndarray) -> np.ndarray:
    """(N,) how far each track's `shifts` (I, N, 2) would take it over the whole window. Jitter adds nothing."""
    path = np.cumsum(shifts * carried[..., None], axis=0)
    extent = np.maximum(path.max(axis=0), 0) - np.minimum(path.min(axis=0), 0)
    return np.linalg.norm(extent, axis=1) * len(shifts) / carried.sum(axis=0).clip(1)


def _precision(whitening: np.ndarray) -> np.ndarray:
    """(N,) from 0 for a track that says nothing, through a half for an edge, to 1 for a sharp corner."""
    return (whitening**2).sum(axis=(1, 2)) / 2


def outwardness(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """From 0 where subjects are usually framed, in the middle and below it, to 1 at the sides and the top."""
    x, y = np.moveaxis(pixels / size, -1, 0)
    return np.maximum(np.abs(2 * x - 1), 1 - 2.5 * y).clip(0, 1)


def under_mask(window: Window, pixels: np.ndarray) -> np.ndarray:
    """(S, N) whether the patch at each of `pixels` (S, N, 2) touches what is left out."""
    covered = np.zeros(pixels.shape[:2], bool)
    for key, frame in enumerate(window.key_frames):
        if frame.left_out is not None:
            grown = cv2.dilate(frame.left_out.astype(np.uint8), np.ones((2 * RADIUS + 3,) * 2, np.uint8))
            visible = inside(pixels[key], window.size)
            x, y = np.rint(pixels[key, visible]).astype(int).T
            covered[key, visible] = grown[y, x]
    return covered
