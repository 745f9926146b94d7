"""The paper's epipolar baseline: the Sampson distance of SIFT matches."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from ..util.files import short_hash
from ..util.progress import Progress, silent
from ..video.clip import Clip, Frame
from .protocol import Inspection, PointsListener, RewardModel
from .score import Score
from .status import Status
from .summary import STATIC_MOTION, lower_is_better

_STEP = 8
_RATIO = 0.75
_FEWEST_MATCHES = 20

Features = tuple[np.ndarray, np.ndarray | None]


@dataclass(frozen=True)
class EpipolarReward(RewardModel):
    """Every 8th frame against the next such, with a least-squares F. As in the paper, stillness wins."""

    @property
    def name(self) -> str:
        return "epipolar"

    @property
    def fingerprint(self) -> str:
        return short_hash(self.name, _STEP, _RATIO, _FEWEST_MATCHES)

    @property
    def thread_safe(self) -> bool:
        return True

    def inspect(self, clip: Clip, progress: Progress = silent, listener: PointsListener | None = None) -> Inspection:
        return Inspection(self.score(clip, progress))

    def score(self, clip: Clip, progress: Progress = silent) -> Score:
        distances, shifts = [], []
        for first, second in pairwise(_features(frame) for frame in _sampled(clip, progress)):
            here, there = _matches(first, second)
            if len(here) < _FEWEST_MATCHES:
                continue
            shifts.append(float(np.median(np.linalg.norm(there - here, axis=1))))
            if np.array_equal(here, there):
                distances.append(0.0)
            elif (fundamental := cv2.findFundamentalMat(here, there, cv2.FM_8POINT)[0]) is not None:
                distances.append(float(sampson_distance(fundamental, here, there).mean()))
        if not distances:
            return Score(0.0, "unscorable", self.name)
        distance = float(np.mean(distances))
        status: Status = "static" if sum(shifts) < STATIC_MOTION else "ok"
        return Score(lower_is_better(distance, 2.0), status, self.name, measures={"sampson_px": distance})


def sampson_distance(fundamental: np.ndarray, here: np.ndarray, there: np.ndarray) -> np.ndarray:
    """(N,) in pixels: to first order, how far each match is from one that satisfies `there . F here = 0`."""
    here, there = (np.column_stack([points, np.ones(len(points))]) for points in (here, there))
    lines_there, lines_here = here @ fundamental.T, there @ fundamental
    slope = np.linalg.norm(np.column_stack([lines_there[:, :2], lines_here[:, :2]]), axis=1)
    return np.abs((there * lines_there).sum(axis=1)) / np.maximum(slope, 1e-12)


def _sampled(clip: Clip, progress: Progress) -> Iterator[Frame]:
    """Every 8th frame. A clip too short for two of those gives its first and last."""
    for position, frame in enumerate(clip.frames(progress)):
        if position % _STEP == 0:
            yield frame
    if position < _STEP:
        yield frame


def _features(frame: Frame) -> Features:
    allowed = None if frame.mask is None else (~frame.mask).astype(np.uint8)
    keypoints, descriptors = cv2.SIFT.create().detectAndCompute(frame.gray, allowed)
    return np.array([keypoint.pt for keypoint in keypoints]).reshape(-1, 2), descriptors


def _matches(first: Features, second: Features) -> tuple[np.ndarray, np.ndarray]:
    if first[1] is None or second[1] is None or len(second[1]) < 2:
        return first[0][:0], second[0][:0]
    candidates = cv2.BFMatcher().knnMatch(first[1], second[1], k=2)
    best = [match for match, runner_up in candidates if match.distance < _RATIO * runner_up.distance]
    return first[0][[match.queryIdx for match in best]], second[0][[match.trainIdx for match in best]]
