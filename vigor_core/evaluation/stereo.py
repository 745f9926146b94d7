"""Two frames of a clip as a stereo pair: their matches, and dense disparity."""

from collections import deque
from dataclasses import dataclass
from itertools import islice

import cv2
import numpy as np

from ..reward.status import NO_PARALLAX, UnmeasurableError
from ..util.progress import Progress, silent
from ..video.clip import Clip
from .matching import INTERVAL, Features, Matches, at_matching_size, match

_BLOCK, _MOST_DISPARITIES = 5, 320


@dataclass(frozen=True, eq=False)
class StereoPair:
    numbers: tuple[int, int]
    first: np.ndarray
    second: np.ndarray
    """(H, W, 3) uint8 each."""
    matches: Matches

    @classmethod
    def of(cls, clip: Clip, start: int = 0, interval: int = INTERVAL, progress: Progress = silent) -> "StereoPair":
        """If the clip ends before the interval does, its last frame is taken."""
        pictures = enumerate(islice(clip.pictures(progress), start, start + interval + 1), start)
        ends = [*islice(pictures, 1), *deque(pictures, maxlen=1)]
        if len(ends) < 2:
            raise UnmeasurableError(f"The video has no frame after frame {start}. Choose an earlier one.")
        first, second = (at_matching_size(picture) for _, picture in ends)
        found = match(*(Features(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)) for rgb in (first, second)))
        return cls((start, ends[1][0]), first, second, found)

    def disparity(self) -> np.ndarray:
        """(H, W) SGBM's disparity of the rectified pair at each pixel of the first frame, or NaN where there is none.

        It is mapped back, since rectification may shear a picture or turn it on its side.
        """
        matches, size = self.matches, self.first.shape[1::-1]
        if matches.fundamental is None:
            raise UnmeasurableError("The two frames have too few matches to be rectified. Shorten the interval.")
        points = matches.here[matches.kept], matches.there[matches.kept]
        if np.median(np.linalg.norm(points[0] - points[1], axis=1)) < 1:
            raise UnmeasurableError(NO_PARALLAX, "static")
        solved, *warps = cv2.stereoRectifyUncalibrated(*points, matches.fundamental, size)
        corners = np.array([[0, 0, 1], [size[0], 0, 1], [0, size[1], 1], [*size, 1]])
        if not solved or any(np.ptp(np.sign(corners @ warp[2])) for warp in warps):
            raise UnmeasurableError("The camera moves towards a point in the picture, so no rectification exists.")
        frames = self.first, self.second
        left, right = (cv2.warpPerspective(rgb, warp, size) for rgb, warp in zip(frames, warps, strict=True))
        here, there = (cv2.perspectiveTransform(xy[None], warp)[0] for xy, warp in zip(points, warps, strict=True))
        low, high = np.quantile(here[:, 0] - there[:, 0], [0.02, 0.98])
        least, count = int(low) - 8, min(int(high - low) // 16 * 16 + 32, _MOST_DISPARITIES)
        penalty = 24 * _BLOCK**2
        matcher = cv2.StereoSGBM.create(least, count, _BLOCK, penalty, 4 * penalty, 1, 63, 10, 100, 2)
        disparity = matcher.compute(left, right) / 16
        disparity[disparity < least] = np.nan
        back = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        return cv2.warpPerspective(disparity.astype(np.float32), warps[0], size, flags=back, borderValue=(np.nan,))
