"""Bring pictures to the working size: upright, without black bars, the long side 518 pixels."""

from collections.abc import Iterable
from dataclasses import dataclass

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from .sources import Picture

LONG_SIDE = 518
_PATCH = 14
_SHORTEST_SIDE = 140  # VGGT's tracker needs this much.
_BLACK = 12  # The mean level, out of 255, up to which a row or column is part of a bar.


def working_size(aspect: float) -> tuple[int, int]:
    """(width, height) for a picture of this displayed width over height. Both are multiples of 14."""
    short = max(round(LONG_SIDE / max(aspect, 1 / aspect) / _PATCH) * _PATCH, _SHORTEST_SIDE)
    return (LONG_SIDE, short) if aspect >= 1 else (short, LONG_SIDE)


@dataclass(frozen=True)
class Bars:
    """The share of the upright picture to cut from each of its two sides, and from its top and bottom."""

    x: float = 0.0
    y: float = 0.0

    def crop(self, image: np.ndarray) -> np.ndarray:
        height, width = image.shape[:2]
        x, y = round(self.x * width), round(self.y * height)
        return image[y : height - y, x : width - x]


def find_bars(pictures: Iterable[Picture]) -> Bars:
    """The bars that every picture has. It stops at the first picture without any.

    Bars count only in opposite pairs, so a night sky stays and the optical centre does not move.
    """
    bars = None
    for picture in pictures:
        gray = np.rot90(picture.image.to_ndarray(format="gray"), picture.turns)
        x, y = _bar(gray.mean(axis=0)), _bar(gray.mean(axis=1))
        if x is not None and y is not None:
            bars = Bars(min(x, bars.x), min(y, bars.y)) if bars else Bars(x, y)
            if bars == Bars():
                break
    return bars or Bars()


def _bar(levels: np.ndarray) -> float | None:
    """The share of dark lines at each end, or None where too little is lit to tell."""
    lit = np.flatnonzero(levels > _BLACK)
    if not lit.size:
        return None
    share = min(int(lit[0]), len(levels) - 1 - int(lit[-1])) / len(levels)
    return None if share > 0.4 else share if share >= 0.005 else 0.0


class Framing:
    """Resizes the pictures of one clip, and its masks, alike."""

    def __init__(self, first: Picture, bars: Bars) -> None:
        aspect = first.image.width * first.pixel_aspect / first.image.height
        aspect = (1 / aspect if first.turns % 2 else aspect) * (1 - 2 * bars.x) / (1 - 2 * bars.y)
        self.size = working_size(aspect)
        self.stretch = aspect * self.size[1] / self.size[0]
        """How much taller than true the rounding to 14 makes things: fy / fx of a real camera."""
        self._bars = bars
        self._scaler = VideoReformatter()

    def rgb(self, picture: Picture) -> np.ndarray:
        image, turns = picture.image, picture.turns
        if self._bars != Bars():
            inner = self._bars.crop(np.rot90(image.to_ndarray(format="rgb24"), turns))
            image, turns = av.VideoFrame.from_ndarray(np.ascontiguousarray(inner), format="rgb24"), 0
        width, height = self.size[::-1] if turns % 2 else self.size
        scaled = self._scaler.reformat(image, width, height, "rgb24", interpolation="BICUBIC")
        return np.rot90(scaled.to_ndarray(), turns).copy()

    def mask(self, mask: np.ndarray) -> np.ndarray:
        """An upright uint8 mask of any size, as booleans at the working size."""
        return cv2.resize(self._bars.crop(mask), self.size, interpolation=cv2.INTER_AREA) > 127
