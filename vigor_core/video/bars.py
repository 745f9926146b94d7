"""Find the black bars around a picture."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from .sources import Picture

_BLACK = 12  # The level, out of 255, up to which a pixel, or a line on average, is part of a bar.
_THINNEST, _THICKEST = 0.005, 0.4
# A bar with writing in it is known by its edge: these shares of dark pixels in the bar, and fewer just past it.
_MOSTLY_DARK, _EDGE = 0.7, 0.3


@dataclass(frozen=True)
class Bars:
    """The share of the upright picture to cut from each of its two sides, and from its top and bottom."""

    x: float = 0.0
    y: float = 0.0

    def crop(self, image: np.ndarray) -> np.ndarray:
        height, width = image.shape[:2]
        x, y = round(self.x * width), round(self.y * height)
        return image[y : height - y, x : width - x]


def gray_of(picture: Picture) -> np.ndarray:
    return np.rot90(picture.image.to_ndarray(format="gray"), picture.turns)


def is_lit_to_its_edges(gray: np.ndarray) -> bool:
    """Then the clip has no bars. They count only in opposite pairs, so a night sky stays, and the centre with it."""
    sides = (gray[:, 0], gray[:, -1]), (gray[0], gray[-1])
    return all(any(line.mean() > _BLACK for line in pair) for pair in sides)


def find_bars(pictures: Iterable[Picture]) -> Bars:
    """The bars that every picture has. It stops at the first picture without any."""
    columns, rows, shape = _Lines(), _Lines(), None
    for gray in map(gray_of, pictures):
        if is_lit_to_its_edges(gray) or gray.shape != (shape := shape or gray.shape):
            return Bars()
        columns.add(gray[::4].T)
        rows.add(gray[:, ::4])
    return Bars(columns.bar(), rows.bar())


class _Lines:
    """The rows or the columns of all pictures so far."""

    def __init__(self) -> None:
        self._brightest: np.ndarray = np.zeros(1)
        self._darkness: np.ndarray = np.zeros(1)
        self._count = 0

    def add(self, lines: np.ndarray) -> None:
        if (levels := lines.mean(axis=1)).max() > _BLACK:
            self._brightest = np.maximum(self._brightest, levels)
            self._darkness = self._darkness + (lines <= _BLACK).mean(axis=1)
            self._count += 1

    def bar(self) -> float:
        """The share of lines to cut from each end."""
        if not self._count:
            return 0.0
        lit, length = np.flatnonzero(self._brightest > _BLACK), len(self._brightest)
        black = min(int(lit[0]), length - 1 - int(lit[-1]))
        share = (max(black, self._written_bar()) if black else 0) / length
        return share if _THINNEST <= share <= _THICKEST else 0.0

    def _written_bar(self) -> int:
        """The lines up to a sharp edge that lies equally far from both ends, behind a subtitle or a time code."""
        ends = np.stack([self._darkness, self._darkness[::-1]])[:, : int(_THICKEST * len(self._darkness))] / self._count
        dark_so_far = ends.cumsum(axis=1) / np.arange(1, ends.shape[1] + 1)
        edges = ((ends[:, :-3] - ends[:, 3:] > _EDGE) & (dark_so_far[:, :-3] > _MOSTLY_DARK)).all(axis=0)
        return int(np.flatnonzero(edges)[-1]) + 1 if edges.any() else 0
