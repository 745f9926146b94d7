"""Single frames of a clip at sizes other than the working one."""

from collections.abc import Callable, Iterable

import cv2
import numpy as np

from .sources import Picture
from .windows import spread


def displayed_size(picture: Picture, long_side: int | None = None) -> tuple[int, int]:
    """(width, height) when upright and with square pixels, scaled down to `long_side` if it is larger."""
    size = picture.image.width * picture.pixel_aspect, picture.image.height
    scale = min((long_side or max(size)) / max(size), 1)
    width, height = size[::-1] if picture.turns % 2 else size
    return round(width * scale), round(height * scale)


def upright(picture: Picture, size: tuple[int, int]) -> np.ndarray:
    """(H, W, 3) uint8."""
    rgb: np.ndarray = np.ascontiguousarray(np.rot90(picture.image.to_ndarray(format="rgb24"), picture.turns))
    return cv2.resize(rgb, size, interpolation=cv2.INTER_AREA if rgb.shape[1] > size[0] else cv2.INTER_LINEAR)


def evenly[Item](read: Callable[[], Iterable[Item]], count: int) -> Iterable[tuple[int, Item]]:
    """Up to `count` items from the first to the last, with their numbers. It reads twice, and holds none."""
    total = sum(1 for _ in read())
    chosen = set(spread(total - 1, min(count, total)))
    return ((index, item) for index, item in enumerate(read()) if index in chosen)
