"""Texture saliency: where a picture has detail that can be followed."""

import cv2
import numpy as np

from ..video.windows import Window


def corner_strength(gray: np.ndarray) -> np.ndarray:
    """(H, W) the contrast, in grey levels for each pixel, along the weaker direction of each neighbourhood."""
    return np.sqrt(np.maximum(cv2.cornerMinEigenVal(gray, 11), 0)) * 127.5


def texture_heatmaps(window: Window) -> np.ndarray:
    """(S, H, W) in 0..1.

    Each spot is weighed against its surroundings, so that a busy hedge does not take every point from a plain wall.
    """
    maps = []
    for frame in window.key_frames:
        strength = corner_strength(frame.gray)
        weighed = strength / (cv2.blur(strength, (75, 75)) + 1.0)
        maps.append(cv2.normalize(weighed, weighed, 0, 1, cv2.NORM_MINMAX).clip(0, 1))
    return np.stack(maps)
