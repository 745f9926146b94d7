"""What became of each point: kept, gone for a good reason, or lost.

Eq. 4 averages over the points that survive, so the worst faults drop out of it. This accounts for the rest.
A leg is the step from one key frame to the next.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ..geometry.cameras import inside
from .reprojection import MIN_CONFIDENCE, Reprojection

_PATCH = np.stack(np.meshgrid(*[np.arange(-7.0, 8, 2)] * 2), axis=-1).reshape(-1, 2).astype(np.float32)
_EDGE = 8  # Pixels from the border within which a point may be leaving the frame.
_ALIKE = 0.6  # The correlation with its first look below which a point has become something else.
_RECOGNISED = 0.8  # The correlation at which a point that the tracker lost counts as seen again.
_NOISE = 0.7  # Grey levels. A plainer patch has no look, so it is no evidence.
_NEAR, _PASSING = 10.0, 3.0  # An occluder comes this near, and moves this far relative to the point, in pixels.
_MOST_OCCLUDERS = 1500


@dataclass(frozen=True, eq=False)
class Evidence:
    kept: np.ndarray
    """(S, N): tracked, unmasked, and still looking like itself."""
    carried: np.ndarray
    """(S - 1, N): kept at both ends of the leg."""
    lost: np.ndarray
    """(S - 1, N): it vanished on this leg, in plain sight."""


def gather_evidence(reprojection: Reprojection) -> Evidence:
    window, tracks = reprojection.geometry.window, reprojection.tracks
    frames = np.arange(len(window.keys))[:, None]
    masked = _under_mask(reprojection, tracks.pixels) | _under_mask(reprojection, reprojection.predicted)
    kept = (tracks.confidence >= MIN_CONFIDENCE) & inside(tracks.pixels, window.size) & ~masked
    where_tracked, where_predicted = _likeness(reprojection, np.stack([tracks.pixels, reprojection.predicted]))
    kept &= (where_tracked >= _ALIKE) & np.isfinite(reprojection.distance)
    in_view = inside(reprojection.predicted, window.size, _EDGE) & ~masked
    carried = kept[:-1] & kept[1:]

    # A point that turns up again, even if only where geometry expects it, was just hidden for a while.
    seen = kept | (in_view & (where_predicted >= _RECOGNISED))
    seen_later = np.logical_or.accumulate(seen[::-1])[::-1]
    seen_earlier = np.logical_or.accumulate(seen)
    onward = frames[:-1] >= tracks.points.frame
    lost = np.where(onward, kept[:-1] & ~seen_later[1:] & in_view[1:], kept[1:] & ~seen_earlier[:-1] & in_view[:-1])
    for leg in range(len(lost)):
        gone = np.flatnonzero(lost[leg])
        others = np.flatnonzero(carried[leg])
        others = others[:: len(others) // _MOST_OCCLUDERS + 1]
        ends = slice(leg, leg + 2)
        lost[leg, gone[_passed_over(reprojection.predicted[ends, gone], tracks.pixels[ends, others])]] = False
    return Evidence(kept, carried, lost)


def _passed_over(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(L,) whether any of `others` (2, K, 2) crosses the place of each of `points` (2, L, 2) during the leg."""
    points, others = (part.astype(np.float32).view(np.complex64)[..., 0] for part in (points, others))
    gap = others[0] - points[0][:, None]
    closing = (others[1] - others[0]) - (points[1] - points[0])[:, None]
    speed = np.abs(closing)
    moment = (-(gap * closing.conj()).real / np.maximum(speed, 1e-3) ** 2).clip(0, 1)
    return ((np.abs(gap + moment * closing) < _NEAR) & (speed > _PASSING)).any(axis=1)


def _under_mask(reprojection: Reprojection, pixels: np.ndarray) -> np.ndarray:
    """(S, N) whether each point's patch touches the mask."""
    window = reprojection.geometry.window
    covered = np.zeros(pixels.shape[:2], bool)
    for index, frame in enumerate(window.key_frames):
        if frame.mask is not None:
            grown = cv2.dilate(frame.mask.astype(np.uint8), np.ones((2 * _EDGE + 1,) * 2, np.uint8))
            visible = inside(pixels[index], window.size)
            x, y = np.rint(pixels[index, visible]).astype(int).T
            covered[index, visible] = grown[y, x]
    return covered


def _likeness(reprojection: Reprojection, pixels: np.ndarray) -> np.ndarray:
    """(K, S, N) the correlation of the patches at `pixels` (K, S, N, 2) with each point's first look.

    The camera's roll and zoom are undone first.
    """
    geometry, points = reprojection.geometry, reprojection.tracks.points
    cameras = geometry.cameras
    with np.errstate(invalid="ignore", divide="ignore"):
        axes = [
            cameras.project(cameras.unproject(points.frame, points.pixels + step, reprojection.depth))[0]
            - reprojection.predicted
            for step in ((1, 0), (0, 1))
        ]
    basis = np.nan_to_num(np.stack(axes, axis=2)).clip(-4, 4).astype(np.float32)
    pixels = np.nan_to_num(pixels).clip(-1e4, 1e4).astype(np.float32)
    images = [cv2.GaussianBlur(frame.gray.astype(np.float32), (0, 0), 1.0) for frame in geometry.window.key_frames]

    first = np.empty((len(points), len(_PATCH)), np.float32)
    for frame in np.unique(points.frame):
        own = points.frame == frame
        first[own] = _unit_patches(images[frame], points.pixels[own, None] + _PATCH)
    likeness = np.empty(pixels.shape[:-1])
    for frame, image in enumerate(images):
        offsets = _PATCH @ basis[frame]
        for kind, places in enumerate(pixels[:, frame]):
            likeness[kind, frame] = np.einsum("np,np->n", first, _unit_patches(image, places[:, None] + offsets))
    return likeness


def _unit_patches(image: np.ndarray, places: np.ndarray) -> np.ndarray:
    """(N, P) the values at `places` (N, P, 2), with a mean of 0 and a length of 1, or less where they are plain."""
    patches = np.zeros(places.shape[:2], np.float32)
    for start in range(0, len(places), 30_000):  # OpenCV remaps at most 32,767 rows.
        rows = slice(start, start + 30_000)
        patches[rows] = cv2.remap(
            image, places[rows, :, 0], places[rows, :, 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )
    patches -= patches.mean(axis=1, keepdims=True)
    return patches / np.sqrt(np.einsum("np,np->n", patches, patches) + len(_PATCH) * _NOISE**2)[:, None]
