"""Bring pictures to the working size: upright, without black bars, the long side 518 pixels."""

from dataclasses import dataclass

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from .bars import Bars
from .sources import Picture

LONG_SIDE = 518
_PATCH = 14
_SHORTEST_SIDE = 140  # VGGT's tracker needs this much.


def working_size(aspect: float) -> tuple[int, int]:
    """(width, height) for a picture of this displayed width over height. Both are multiples of 14."""
    short = max(round(LONG_SIDE / max(aspect, 1 / aspect) / _PATCH) * _PATCH, _SHORTEST_SIDE)
    return (LONG_SIDE, short) if aspect >= 1 else (short, LONG_SIDE)


@dataclass(frozen=True, eq=False)
class YuvImage:
    """A picture at the working size, as a codec holds it. Most frames are only ever needed in grey."""

    image: av.VideoFrame
    """4:2:0, with levels from 0 to 255."""
    turns: int

    def gray(self) -> np.ndarray:
        plane = self.image.planes[0]
        rows = np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)
        return np.ascontiguousarray(np.rot90(rows[: plane.height, : plane.width], self.turns))

    def rgb(self) -> np.ndarray:
        return np.rot90(VideoReformatter().reformat(self.image, format="rgb24").to_ndarray(), self.turns).copy()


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

    def resized(self, picture: Picture) -> np.ndarray | YuvImage:
        """An array is (H, W, 3) uint8."""
        image, turns = picture.image, picture.turns
        if self._bars != Bars():
            inner = self._bars.crop(np.rot90(image.to_ndarray(format="rgb24"), turns))
            image, turns = av.VideoFrame.from_ndarray(np.ascontiguousarray(inner), format="rgb24"), 0
        width, height = self.size[::-1] if turns % 2 else self.size
        if image.format.name.startswith("yuv"):
            return YuvImage(self._scaler.reformat(image, width, height, "yuvj420p", interpolation="BICUBIC"), turns)
        scaled = self._scaler.reformat(image, width, height, "rgb24", interpolation="BICUBIC")
        return np.rot90(scaled.to_ndarray(), turns).copy()

    def mask(self, mask: np.ndarray) -> np.ndarray:
        """An upright uint8 mask of any size, as booleans at the working size."""
        return cv2.resize(self._bars.crop(mask), self.size, interpolation=cv2.INTER_AREA) > 127
