"""Which part of a take to generate again, and how to put the new part in its place."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

import cv2
import numpy as np

from ..reward.score import Break, Score
from ..util.errors import VigorError
from ..video.bars import Bars
from ..video.clip import Clip

Extent = Literal["where it breaks", "whole frames", "to the end"]
EXTENTS: tuple[Extent, ...] = get_args(Extent)
DEFAULT_MARGIN = 4
LEAST_GAIN = 0.05
"""Of the reward. Encoding a video again moves it by less."""

_ANOTHER_SHOT = ("cut", "fade")
# A break's box holds the middle four fifths of the corners that show it. These shares, of the box and of the picture,
# are added on each side.
_BOX_MARGIN, _PICTURE_MARGIN = 0.25, 0.05
_LEAST_DISTINCT = 0.8  # Of the original's distinct frames.
_FEATHER = 0.02  # Of the picture's long side.


@dataclass(frozen=True)
class LatentGrid:
    """How a VAE divides a video. Its first latent frame is one video frame, and each other one is `stride`."""

    frames: int
    height: int
    width: int
    stride: int
    cell: int
    """Pixels on a side."""

    def check_fit(self) -> None:
        if self.height % self.cell or self.width % self.cell:
            fitting = "x".join(str(side // self.cell * self.cell) for side in (self.width, self.height))
            raise VigorError(
                f"The video is {self.width}x{self.height}, and this VAE would crop it. Resize it to {fitting} first, "
                "with Get Video Components and Upscale Image."
            )
        if spare := (self.frames - 1) % self.stride:
            raise VigorError(
                f"The video has {self.frames} frames, and this VAE would drop the last {spare}. "
                f"Trim it to {self.frames - spare} first."
            )

    def latent_frame(self, frame: int) -> int:
        return math.ceil(min(max(frame, 0), self.frames - 1) / self.stride)

    def in_pixels(self, mask: np.ndarray) -> np.ndarray:
        """A mask of latent cells, as (frames, height, width)."""
        frames = mask[list(map(self.latent_frame, range(self.frames)))]
        return frames.repeat(self.cell, 1).repeat(self.cell, 2)[:, : self.height, : self.width]


def retake_mask(
    score: Score,
    grid: LatentGrid,
    extent: Extent = "where it breaks",
    margin: int = DEFAULT_MARGIN,
    bars: Bars = Bars(),
) -> np.ndarray:
    """(latent frames, rows, columns), true where the take is generated again. `margin` is in video frames.

    The first frame always stays, since it is what makes the retake the same shot.
    """
    if score.frames is None:
        raise VigorError(
            f"The score has no breaks to go by: it is {score.status}, by {score.model}. Score the video with the "
            "ordinary Reward Model, or with none."
        )
    if score.frames != grid.frames:
        raise VigorError(
            f"The score is of {score.frames} frames, and the video has {grid.frames}. Connect this video's own score."
        )
    mask = np.zeros(
        (grid.latent_frame(grid.frames) + 1, math.ceil(grid.height / grid.cell), math.ceil(grid.width / grid.cell)),
        bool,
    )
    for found in score.breaks:
        to_the_end = extent == "to the end" or found.kind in _ANOTHER_SHOT
        first, last = found.start_frame + 1 - margin, grid.frames if to_the_end else found.end_frame + margin
        rows, columns = _place(found, mask.shape[1:], bars) if extent == "where it breaks" else (slice(None),) * 2
        mask[grid.latent_frame(first) : grid.latent_frame(last) + 1, rows, columns] = True
    if not score.breaks and score.verdict in ("flawed", "broken"):  # It is slightly wrong all through.
        mask[:] = True
    mask[0] = False
    if mask.any():
        grid.check_fit()
    return mask


def _place(found: Break, shape: tuple[int, ...], bars: Bars) -> tuple[slice, slice]:
    def span(low: float, high: float, cells: int, bar: float) -> slice:
        more = _BOX_MARGIN * (high - low) + _PICTURE_MARGIN
        low, high = (cells * (bar + share * (1 - 2 * bar)) for share in (max(low - more, 0), min(high + more, 1)))
        return slice(math.floor(low), math.ceil(high))

    left, top, right, bottom = found.box
    return span(top, bottom, shape[0], bars.y), span(left, right, shape[1], bars.x)


def describe_mask(mask: np.ndarray, score: Score) -> str:
    """`mask` is (frames, height, width)."""
    if not mask.any():
        if score.consistency is None:
            return "This take could not be judged, so nothing is masked. Score it with a subject finder or a mask."
        return "This take holds its shape, so there is nothing to retake."
    cause = "; ".join(map(str, score.breaks[:3])) or "it drifts all through, with no single break"
    return f"{mask.mean():.0%} of the video, in red, is generated again: {cause}."


def objection(original: Clip, before: Score, mended: Clip, after: Score, least_gain: float = LEAST_GAIN) -> str:
    """Why the original should stay, or an empty text. Against a broken take, even a failed retake has more reward."""
    if after.status == "unreadable":
        return "the retake cannot be read"
    if least_gain <= -1:
        return ""
    if sum(1 for _ in mended.frames()) < _LEAST_DISTINCT * sum(1 for _ in original.frames()):
        return "the retake is blank or frozen"
    if after.verdict is not None and (after.consistency is None or (after.still and not before.still)):
        return "the retake is a still picture" if after.still else "the retake could not be judged"
    return "" if after.reward - before.reward >= least_gain else "the retake is not clearly better"


def pasted(original: np.ndarray, retake: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Frames (T, H, W, 3) in 0..1. The retake fades in inside the mask's edge, so nothing outside it changes."""
    if retake.shape != original.shape or mask.shape != original.shape[:3]:
        sizes = [f"{len(each)} frames of {each.shape[2]}x{each.shape[1]}" for each in (original, retake, mask)]
        raise VigorError(
            f"The original has {sizes[0]}, the retake {sizes[1]} and the mask {sizes[2]}. Generate at the original's "
            "size and length, and connect the mask output of Retake Mask."
        )
    result, side = original.copy(), 2 * round(_FEATHER * max(original.shape[1:3])) + 1
    for index in np.flatnonzero(mask.any(axis=(1, 2))):
        weight = (2 * cv2.blur(mask[index], (side, side)) - 1).clip(0, 1) * mask[index]
        result[index] += weight[..., None] * (retake[index] - original[index])
    return result
