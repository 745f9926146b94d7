"""Two-view matching, as in "Sora Generates Videos with Stunning Geometrical Consistency".

The settings are those of that paper's code, so that the figures can be set beside its own.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import cv2
import numpy as np

from ..reward.status import UnmeasurableError
from ..util.progress import Progress, silent, sub_progress, with_progress
from ..util.threads import map_in_threads
from ..video.clip import Clip
from ..video.sources import Picture
from ..video.stills import displayed_size, upright
from ..video.windows import spread
from .rates import pictures_at

INTERVAL = 30
INTERVALS = (10, 20, 30, 40, 50, 60)
_FRAMES, _PAIRS = 71, 11
_SIZE, _MOST_FEATURES, _RATIO, _THRESHOLD = (1280, 720), 40_000, 0.85, 3.0
_FEWEST_MATCHES = 16  # Any seven fit some F exactly, so a handful would give a high share for nothing.


class Features:
    """One frame's SIFT features. They are found once, however many pairs the frame is in."""

    def __init__(self, gray: np.ndarray) -> None:
        keypoints, descriptors = cv2.SIFT.create(_MOST_FEATURES).detectAndCompute(gray, None)
        self.pixels = np.asarray(cv2.KeyPoint.convert(keypoints), np.float32).reshape(-1, 2)
        self.descriptors = descriptors

    @cached_property
    def index(self) -> Any:
        cv2.setRNGSeed(0)  # FLANN's trees are random. Each thread has its own generator.
        return cv2.flann.Index(self.descriptors, {"algorithm": 1, "trees": 4})


@dataclass(frozen=True, eq=False)
class Matches:
    here: np.ndarray
    there: np.ndarray
    """(N, 2) each, in the earlier and the later frame."""
    kept: np.ndarray
    """(N,) whether RANSAC kept the match."""
    fundamental: np.ndarray | None

    @property
    def keep_ratio(self) -> float:
        return float(self.kept.mean()) if len(self.kept) else 0.0

    def errors(self) -> np.ndarray:
        """How far each kept point of the later frame is from its epipolar line."""
        assert self.fundamental is not None
        lines = cv2.computeCorrespondEpilines(self.here[self.kept], 1, self.fundamental).reshape(-1, 3)
        return np.abs((lines[:, :2] * self.there[self.kept]).sum(axis=1) + lines[:, 2])


def match(first: Features, second: Features) -> Matches:
    here = there = np.empty((0, 2), np.float32)
    if min(len(first.pixels), len(second.pixels)) >= 2:
        nearest, squared = second.index.knnSearch(first.descriptors, 2, params={"checks": 32})
        clear = squared[:, 0] < _RATIO**2 * squared[:, 1]
        here, there = first.pixels[clear], second.pixels[nearest[clear, 0]]
    if len(here) >= _FEWEST_MATCHES:
        fundamental, kept = cv2.findFundamentalMat(here, there, cv2.FM_RANSAC, _THRESHOLD)
        if fundamental is not None:
            return Matches(here, there, kept.ravel() > 0, fundamental)
    return Matches(here, there, np.zeros(len(here), bool), None)


def at_matching_size(picture: Picture) -> np.ndarray:
    """1280x720, or 720x1280 for a portrait clip, which that paper's code would flatten."""
    width, height = displayed_size(picture)
    return upright(picture, _SIZE if width >= height else _SIZE[::-1])


def frame_pairs(frames: int, interval: int) -> list[tuple[int, int]]:
    """Eleven, spread over the first 71 frames: (0, 30), (4, 34) ... (40, 70). Fewer if the clip is short."""
    last = min(frames, _FRAMES) - 1 - interval
    return [(start, start + interval) for start in spread(last, min(_PAIRS, last + 1))] if last >= 0 else []


def _matches(
    clip: Clip, intervals: Sequence[int], progress: Progress, rate: float | None
) -> Iterator[tuple[int, Matches]]:
    pictures = islice(pictures_at(clip, rate, sub_progress(progress, 0, 0)), _FRAMES)
    grays = [cv2.cvtColor(at_matching_size(picture), cv2.COLOR_RGB2GRAY) for picture in pictures]
    pairs = sorted(pair for interval in intervals for pair in frame_pairs(len(grays), interval))
    if not pairs:
        raise UnmeasurableError(
            f"It has too few frames: {len(grays)}, where matching needs {min(intervals) + 1}.", is_a_fault=False
        )
    features: dict[int, Features] = {}
    uses, any_fit = Counter(frame for pair in pairs for frame in pair), False
    # SIFT leaves cores idle at times, so two frames are described at once, ahead of the matching.
    described = map_in_threads(lambda frame, _: Features(grays[frame]), list(uses), 2)
    with closing(described):
        for pair, _ in with_progress(pairs, progress):
            features |= {frame: next(described) for frame in pair if frame not in features}
            found = match(features[pair[0]], features[pair[1]])
            any_fit |= found.fundamental is not None
            uses.subtract(pair)
            features = {frame: held for frame, held in features.items() if uses[frame]}
            yield pair[1] - pair[0], found
    if not any_fit:
        raise UnmeasurableError("No two frames have enough matches: the video is too plain, dark or changeable.")


def matching_metrics(clip: Clip, progress: Progress = silent, rate: float | None = None) -> dict[str, float]:
    """Means over pairs of frames 30 apart. A pair with too few matches keeps none."""
    pairs = [found for _, found in _matches(clip, [INTERVAL], progress, rate)]
    errors = [found.errors() for found in pairs if found.fundamental is not None]
    return {
        "num_pts": float(np.mean([len(found.kept) for found in pairs])),
        "num_inliers_F": float(np.mean([found.kept.sum() for found in pairs])),
        "keep_ratio": float(np.mean([found.keep_ratio for found in pairs])),
        "mean_err": float(np.mean([each.mean() for each in errors])),
        "rmse": float(np.sqrt(np.mean([np.square(each).mean() for each in errors]))),
    }


def stability_curve(clip: Clip, progress: Progress = silent, rate: float | None = None) -> dict[str, float]:
    """`keep_ratio_10` to `keep_ratio_60`, for the intervals that the clip is long enough for."""
    ratios: dict[int, list[float]] = {interval: [] for interval in INTERVALS}
    for interval, found in _matches(clip, INTERVALS, progress, rate):
        ratios[interval].append(found.keep_ratio)
    return {f"keep_ratio_{interval}": float(np.mean(each)) for interval, each in ratios.items() if each}
