"""The colours and marks that all overlays share."""

from collections.abc import Sequence

import cv2
import numpy as np

# Blue, yellow, red: it stays readable without telling red from green.
BLUE, YELLOW, RED = (40, 150, 255), (255, 225, 60), (255, 40, 40)
SUBJECT_COLOUR = (235, 235, 235)
_SUBPIXEL_BITS = 4

Colour = Sequence[float]


def error_colours(shares: np.ndarray) -> list[list[float]]:
    """From blue at 0 to red at 1."""
    channels = zip(BLUE, YELLOW, RED, strict=True)
    return np.column_stack([np.interp(shares, (0, 0.5, 1), channel) for channel in channels]).tolist()


def dot(picture: np.ndarray, pixel: np.ndarray, colour: Colour, radius: float = 1.5, thickness: int = -1) -> None:
    """With a thickness it is a ring."""
    fixed_radius = round(radius * 2**_SUBPIXEL_BITS)
    cv2.circle(picture, _fixed(pixel), fixed_radius, colour, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)


def line(picture: np.ndarray, start: np.ndarray, end: np.ndarray, colour: Colour) -> None:
    cv2.line(picture, _fixed(start), _fixed(end), colour, 1, cv2.LINE_AA, _SUBPIXEL_BITS)


def _fixed(pixel: np.ndarray) -> list[int]:
    return [round(float(value) * 2**_SUBPIXEL_BITS) for value in pixel]
