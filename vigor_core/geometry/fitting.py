"""Find the cameras of a window. Bundle adjustment has false minima, so it starts several times."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import itemgetter

import cv2
import numpy as np

from .bundle import FARTHEST, NEAREST, RADIUS, TYPICAL_FOCAL, Model, Problem, descend, refit_depths, rotation_matrices
from .cameras import Cameras
from .types import Tracks

# The scale of the robust loss at each step, in pixels.
_SCALE = 0.7
_GENTLE = (12, 6, 3, 2, 1.5, 1, *[_SCALE] * 3)
_STRICT = (2, 1, 0.7, 0.5, 0.5, 0.5, *[_SCALE] * 3)
_LAST = (6, 3, 2, 1, 1, *[_SCALE] * 8)
# Observations for each interval: few while a start is chosen, and more to finish it.
_SEARCHING, _FINISHING = 70, 170


def fit_cameras(
    tracks: Tracks, size: tuple[int, int], stretch: float, whitening: np.ndarray, weights: np.ndarray
) -> Cameras:
    """The cameras that best explain the tracks. Tracks that fit no rigid scene have little pull."""
    centre, count = np.array(size) / 2, len(tracks.pixels)

    def problem_of(which: np.ndarray) -> Problem:
        return Problem(tracks[which], centre, stretch, whitening[which], weights[which])

    few, many = (_spread_over_time(tracks, weights, each) for each in (_SEARCHING, _FINISHING))
    model = _turning_on_the_spot(tracks, centre, len(few))
    if len(few):
        height = (tracks.points.pixels[few, 1] - centre[1]) / size[1]
        model = _best_start(problem_of(few), model, height, partial(_from_pairs_of_views, tracks[many], centre))
        problem = problem_of(many)
        model = refit_depths(problem, replace(model, inverse_depth=np.ones(len(many))), 3)
        model = descend(problem, model, _LAST, free_lens=True)[1]

    intrinsics = np.tile(np.eye(3), (count, 1, 1))
    intrinsics[:, (0, 1), (0, 1)] = np.exp(model.log_focal)[:, None] * (1, stretch * np.exp(model.lens[1]))
    intrinsics[:, :2, 2] = centre
    extrinsics = np.concatenate([model.rotation, model.translation[..., None]], axis=2)
    return Cameras(intrinsics, extrinsics, float(model.lens[0] / RADIUS**2))


def triangulate(cameras: Cameras, tracks: Tracks, whitening: np.ndarray | None = None) -> np.ndarray:
    """(N,) the depth in its own frame that best explains each track, for cameras from `fit_cameras`."""
    first, poses = cameras.intrinsics[0], cameras.extrinsics
    problem = Problem(tracks, first[:2, 2], first[1, 1] / first[0, 0], whitening)
    lens = np.array([cameras.distortion * RADIUS**2, 0])
    model = Model(poses[..., :3], poses[..., 3], np.log(cameras.intrinsics[:, 0, 0]), lens, np.zeros(problem.points))
    # From infinity, where every point is in front of every camera that sees it.
    return 1 / refit_depths(problem, model, 5).inverse_depth


def _spread_over_time(tracks: Tracks, weights: np.ndarray, each: int) -> np.ndarray:
    """Points such that about `each` cross every interval, drawn in proportion to their weights."""
    seen = tracks.seen
    order = np.argsort(-weights / (np.arange(1, len(weights) + 1) * 0.6180339887 % 1))
    chosen = np.zeros(len(order), bool)
    for crossing in (seen[:-1] & seen[1:])[:, order]:
        chosen[np.flatnonzero(crossing & ~chosen)[: max(each - np.count_nonzero(crossing & chosen), 0)]] = True
    return order[chosen]


def _turning_on_the_spot(tracks: Tracks, centre: np.ndarray, points: int) -> Model:
    """Cameras that explain the picture's shift and roll in each interval by a turn."""
    seen, rotations = tracks.seen, [np.eye(3)]
    for interval, both in enumerate(seen[:-1] & seen[1:]):
        before, after = np.ascontiguousarray(tracks.pixels[interval : interval + 2, both] - centre)
        fit = cv2.estimateAffinePartial2D(before, after, maxIters=100)[0] if both.sum() >= 4 else None
        (a, _, x), (b, _, y) = np.eye(2, 3) if fit is None else fit
        turn = np.arctan2([[-y, x, b]], [TYPICAL_FOCAL, TYPICAL_FOCAL, a])
        rotations.append(rotation_matrices(turn)[0] @ rotations[-1])
    log_focal = np.full(len(seen), np.log(TYPICAL_FOCAL))
    return Model(np.stack(rotations), np.zeros((len(seen), 3)), log_focal, np.zeros(2), np.ones(points))


def _best_start(problem: Problem, flat: Model, height: np.ndarray, from_pairs: Callable[[Model], Model]) -> Model:
    """Each start serves one kind of shot.

    A tilted wall can pass for a turn of the camera, hence two reliefs, one of them on a wide lens. A moving subject
    can pass for parallax, hence a start that shuts outliers out early. Large moves need a start that is near in each
    interval. And small moves look alike with near and far swapped.
    """
    floor, ceiling = (replace(flat, inverse_depth=1 + tilt * height) for tilt in (1, -1))
    wide = replace(floor, rotation=np.tile(np.eye(3), (problem.frames, 1, 1)), log_focal=flat.log_focal - 0.5)
    fits = [descend(problem, *start) for start in ((ceiling, _GENTLE), (wide, _GENTLE), (floor, _STRICT))]

    def best() -> Model:
        return min(fits, key=itemgetter(0))[1]

    paired = from_pairs(replace(flat, log_focal=np.full(problem.frames, best().log_focal.mean())))
    fits.append(descend(problem, refit_depths(problem, paired, 3), _GENTLE[1:]))
    fits.append(descend(problem, _reversed(best()), _GENTLE[1:]))
    return best()


def _from_pairs_of_views(tracks: Tracks, centre: np.ndarray, model: Model) -> Model:
    """Each interval's move from its essential matrix, scaled so that the typical point has a depth of 1."""
    focal, rotations, translations = float(np.exp(model.log_focal[0])), [np.eye(3)], [np.zeros(3)]
    for interval, both in enumerate(tracks.seen[:-1] & tracks.seen[1:]):
        turn, shift = model.rotation[interval + 1] @ model.rotation[interval].T, np.zeros(3)
        before, after = np.ascontiguousarray((tracks.pixels[interval : interval + 2, both] - centre) / focal)
        if len(before) >= 12 and np.abs(after - before).max() > _SCALE / focal:
            essential, inliers = cv2.findEssentialMat(
                before, after, np.eye(3), cv2.USAC_FAST, 0.99, _SCALE / focal, 100
            )
            if essential is not None and essential.shape == (3, 3):
                pose = cv2.recoverPose(essential, before, after, np.eye(3), distanceThresh=1e4, mask=inliers)
                count, rotation, direction, in_front, points = pose
                if count > 5:
                    z, w = points[2:, in_front.ravel() > 0]
                    turn, shift = rotation, direction.ravel() * np.median(w / z)
        rotations.append(turn @ rotations[-1])
        translations.append(turn @ translations[-1] + shift)
    return replace(model, rotation=np.stack(rotations), translation=np.stack(translations))


def _reversed(model: Model) -> Model:
    """Nearly the same image motion, from a scene with near and far swapped."""
    middle = float(np.median(model.inverse_depth))
    rotations, translations = [model.rotation[0]], [model.translation[0]]
    for rotation, translation, last_rotation, last_translation in zip(
        model.rotation[1:], model.translation[1:], model.rotation, model.translation, strict=False
    ):
        turn = rotation @ last_rotation.T
        shift = translation - turn @ last_translation
        turn = rotation_matrices(2 * middle * np.array([[-shift[1], shift[0], 0]]))[0] @ turn
        rotations.append(turn @ rotations[-1])
        translations.append(turn @ translations[-1] + shift * (-1, -1, 1))
    inverse_depth = (2 * middle - model.inverse_depth).clip(FARTHEST, NEAREST)
    return replace(model, rotation=np.stack(rotations), translation=np.stack(translations), inverse_depth=inverse_depth)
