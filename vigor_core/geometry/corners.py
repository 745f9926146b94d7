"""Follow corners through a window's key frames, and start a new one wherever a part of the picture has none.

Optical flow only brings each corner near. Its position then comes from aligning it with its first look, and its
track ends when it no longer looks like that.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import cv2
import numpy as np
from scipy.spatial import KDTree

from ..util.progress import Progress, silent
from ..video.steps import like_exposed
from ..video.windows import Window
from .cameras import inside
from .patches import RADIUS, Templates, smoothed, warps_at
from .types import Points, Tracks

CELLS = 500
"""The picture is divided into about this many cells, with at most one new corner in each."""
_FAINTEST = (0.6 / 127.5) ** 2  # A corner's weaker slope, 0.6 grey levels a pixel, in OpenCV's units.
_ALIKE = 0.85
_MOST_HOPS = 6
_LUCAS_KANADE: dict[str, Any] = {
    "winSize": (16, 16),  # A multiple of 8, which OpenCV runs twice as fast as 15.
    "maxLevel": 3,
    "flags": cv2.OPTFLOW_USE_INITIAL_FLOW,
    "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.05),
    "minEigThreshold": 1e-5,
}


@dataclass(frozen=True, eq=False)
class Corners:
    tracks: Tracks
    """Each is seen in one run of key frames, from its own. In the frame after, it is where flow last put it."""
    templates: Templates
    warps: np.ndarray
    """(N, 2, 3) from each one's first look to its last."""
    images: list[np.ndarray]
    """The key frames that patches are read from."""

    def patch_ncc(self, pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """(N,) the best correlation with its first look at `pixels` (S, N, 2), from the second frame after its loss.

        It is NaN for a corner that has no such frame to be looked for in.
        """
        last = self.tracks.points.frame + self.tracks.seen.sum(axis=0) - 1
        best = np.full(len(last), np.nan)
        for key, image in enumerate(self.images):
            sought = np.flatnonzero(
                (last + 2 <= key) & (last > self.tracks.points.frame) & inside(pixels[key], size, RADIUS)
            )
            warps = self.warps[sought]
            warps[:, :, 2] = pixels[key, sought]
            best[sought] = np.fmax(best[sought], self.templates[sought].correlation(image, warps))
        return best


def track_corners(window: Window, progress: Progress = silent) -> Corners:
    frames = window.key_frames
    most = len(frames) * 2 * CELLS
    pixels = np.zeros((len(frames), most, 2), np.float32)
    seen = np.zeros((len(frames), most), bool)
    images, born, last_warps = [smoothed(frame.gray) for frame in frames], [], warps_at(pixels[0])
    alive, velocity = np.empty(0, int), np.empty((0, 2), np.float32)
    templates = Templates.cut(images[0], velocity)
    for key, (frame, image) in enumerate(zip(frames, images, strict=True)):
        if len(alive):
            route, warps, own = (
                window.route(key - 1, key, _MOST_HOPS),
                last_warps[alive],
                templates[alive],
            )
            warps[:, :, 2], velocity = _flow(window, route, warps[:, :, 2], velocity)
            aligned = own.align(image, warps)
            kept = (own.correlation(image, aligned) > _ALIKE) & _plausible(aligned, warps[:, :, 2], window.size)
            pixels[key, alive] = np.where(kept[:, None], aligned[:, :, 2], warps[:, :, 2])
            alive, velocity = alive[kept], velocity[kept]
            last_warps[alive] = aligned[kept]
        if key < len(frames) - 1:
            born.append(new := _new_corners(frame.gray, pixels[key, alive]))
            numbers = len(templates.looks) + np.arange(len(new))
            templates = templates.joined(Templates.cut(image, new))
            pixels[: key + 1, numbers] = last_warps[numbers, :, 2] = new
            guess = velocity[KDTree(pixels[key, alive]).query(new)[1]] if len(alive) else np.zeros_like(new)
            alive, velocity = np.concatenate([alive, numbers]), np.concatenate([velocity, guess])
        seen[key, alive] = True
        progress((key + 1) / len(frames))
    points = Points.join(range(len(born)), born)
    tracks = Tracks(points, pixels[:, : len(points)].copy(), seen[:, : len(points)].astype(np.float32))
    return Corners(tracks, templates, last_warps, images)


def _flow(window: Window, route: list[int], here: np.ndarray, velocity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where Lucas-Kanade takes the points, and their last velocity. One that it loses coasts."""
    here = here.copy()
    for start, end in pairwise(route):
        before, after, guess = window.frames[start].gray, window.frames[end].gray, here + velocity * (end - start)
        there, found, _ = cv2.calcOpticalFlowPyrLK(
            before, like_exposed(after, before), here, guess.copy(), **_LUCAS_KANADE
        )
        there = np.where(found > 0, there, guess)
        here, velocity = there, (there - here) / (end - start)
    return here, velocity


def _plausible(warps: np.ndarray, reached: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """(N,) whether each patch is in the frame, near where flow put it, and of a shape that can still be compared."""
    (a, b), (c, d) = warps[:, :, :2].transpose(1, 2, 0)
    even, uneven = np.hypot(a + d, c - b) / 2, np.hypot(a - d, c + b) / 2  # Singular values: their sum and difference.
    near = np.linalg.norm(warps[:, :, 2] - reached, axis=1) < 4
    return near & (even + uneven < 2) & (even - uneven > 0.5) & inside(warps[:, :, 2], size, RADIUS)


def _new_corners(gray: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """(N, 2) the strongest corner of each cell that holds none of `taken`."""
    side, margin = round((gray.size / CELLS) ** 0.5), RADIUS + 2
    strength = cv2.cornerMinEigenVal(gray, 7)
    strength *= (strength >= cv2.dilate(strength, np.ones((3, 3), np.uint8))) & (strength > _FAINTEST)
    x, y = np.rint(taken).astype(int).T
    near = np.zeros_like(gray)
    near[y, x] = 1
    strength *= cv2.dilate(near, np.ones((2 * RADIUS + 1,) * 2, np.uint8)) == 0
    rows, columns = (-(-length // side) for length in gray.shape)
    cells = np.zeros((rows * side, columns * side), np.float32)
    inner = slice(margin, gray.shape[0] - margin), slice(margin, gray.shape[1] - margin)
    cells[inner] = strength[inner]
    cells = cells.reshape(rows, side, columns, side).swapaxes(1, 2).reshape(rows, columns, -1)
    free = cells.max(axis=2) > 0
    free[y // side, x // side] = False
    (row, column), (down, across) = np.nonzero(free), np.divmod(cells.argmax(axis=2)[free], side)
    return np.column_stack([column * side + across, row * side + down]).astype(np.float32)
