"""How the picture changes from each frame to the next, on a coarse grid. Lengths are pixels of the working size."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import cv2
import numpy as np

from .clip import Frame

_CELLS = 120
_PATCH = np.stack(np.meshgrid(*[np.arange(-7, 8, 2, dtype=np.float32)] * 2)).reshape(2, 1, -1)
_PLAIN = 2.5  # Grey levels. A cell with less contrast says nothing.
_ALIKE = 0.8
_LUCAS_KANADE: dict[str, Any] = {
    "winSize": (16, 16),
    "maxLevel": 3,
    "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.02),
}


@dataclass(frozen=True, eq=False)
class Steps:
    """The T steps between T + 1 frames, in G cells."""

    columns: np.ndarray
    rows: np.ndarray
    """The x and the y of the cells' centres. The cells are listed row by row."""
    flow: np.ndarray
    """(T, G, 2)."""
    textured: np.ndarray
    """(T, G): the cell has contrast, and is not masked."""
    matched: np.ndarray
    """(T, G): it is textured, and is found again where its flow leads."""
    residual: np.ndarray
    """(T, G) grey levels: how much the cell changes beyond its flow, brightness and contrast."""
    brightening: np.ndarray
    """(T, G) grey levels by which the cell gets brighter, more than the typical cell does."""

    @property
    def match_share(self) -> np.ndarray:
        """(T,) of the textured cells."""
        return self.matched.sum(axis=1) / self.textured.sum(axis=1).clip(1)

    @property
    def speed(self) -> np.ndarray:
        """(T,) of the typical cell that is matched, or 0 without any."""
        return masked_quantile(np.linalg.norm(self.flow, axis=2), self.matched, 0.5)

    def net_shift(self, starts: Sequence[int]) -> np.ndarray:
        """How far the typical cell has moved by the end of each run of steps. Shaking cancels."""
        shifts = np.add.reduceat(self.flow * self.matched[..., None], starts)
        return masked_quantile(np.linalg.norm(shifts, axis=2), np.logical_or.reduceat(self.matched, starts), 0.5)

    @cached_property
    def drift(self) -> np.ndarray:
        """(T, 2) the flow of the typical cell that is matched."""
        return masked_quantile(self.flow.transpose(2, 0, 1), np.stack([self.matched] * 2), 0.5).T

    def carry(self, pixels: np.ndarray, start: int, end: int) -> np.ndarray:
        """Roughly where the flow takes `pixels` (N, 2) from one frame to another, forwards or backwards."""
        steps = slice(min(start, end), max(start, end))
        flow = np.where(self.matched[steps, :, None], self.flow[steps], self.drift[steps, None]).sum(axis=0)
        field = flow.reshape(len(self.rows), len(self.columns), 2) * np.float32(1 if end > start else -1)
        first, last = np.array([[self.columns[0], self.rows[0]], [self.columns[-1], self.rows[-1]]])
        shifts = np.zeros_like(pixels)
        cells = np.array([len(self.columns) - 1, len(self.rows) - 1], np.float32)
        for _ in range(2):  # The second time, it is read half-way along each point's path.
            at = (pixels + shifts / 2 - first) / (last - first) * cells
            shifts = cv2.remap(field, at[None], None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]
        return pixels + shifts

    @property
    def shake(self) -> float:
        """The typical change of the whole picture's velocity from one step to the next."""
        both = self.matched[1:] & self.matched[:-1]
        jerks = masked_quantile(np.diff(self.flow, axis=0).transpose(2, 0, 1), np.stack([both, both]), 0.5)
        return float(np.median(np.hypot(*jerks))) if len(both) else 0.0


def masked_quantile(values: np.ndarray, counted: np.ndarray, quantile: float) -> np.ndarray:
    """Along the last axis, of the values that are counted. It is 0 where none is."""
    ordered, counts = np.sort(np.where(counted, values, np.inf), axis=-1), counted.sum(axis=-1)
    place = np.rint((counts - 1).clip(0) * quantile).astype(int)[..., None]
    return np.where(counts > 0, np.take_along_axis(ordered, place, axis=-1)[..., 0], 0)


def measure_steps(frames: Sequence[Frame]) -> Steps:
    height, width = frames[0].half.shape
    spacing = (width * height / _CELLS) ** 0.5
    columns, rows = (np.linspace(10, side - 11, round(side / spacing), dtype=np.float32) for side in (width, height))
    cells = np.stack(np.meshgrid(columns, rows), axis=-1).reshape(-1, 2)
    x, y = (2 * cells).astype(int).T
    flow = np.empty((len(frames) - 1, *cells.shape), np.float32)
    patches = np.empty((2, *flow.shape[:2], _PATCH.shape[-1]), np.float32)
    free = np.ones(flow.shape[:2], bool)
    for step, (before, after) in enumerate(pairwise(frames)):
        reached = cv2.calcOpticalFlowPyrLK(
            before.half, like_exposed(after.half, before.half), cells, None, **_LUCAS_KANADE
        )[0]
        flow[step] = reached - cells
        for side, (frame, places) in enumerate(((before, cells), (after, reached))):
            across, down = places.T[..., None] + _PATCH
            patches[side, step] = cv2.remap(frame.half, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        if before.mask is not None:
            free[step] = ~before.mask[y, x]
    levels = patches.mean(axis=-1)
    patches -= levels[..., None]
    brightening = levels[1] - levels[0] - np.median(levels[1] - levels[0], axis=1, keepdims=True)
    contrast = np.sqrt(np.einsum("stgp,stgp->stg", patches, patches) / patches.shape[-1] + 1e-3)
    correlation = np.einsum("tgp,tgp->tg", *patches) / patches.shape[-1] / contrast.prod(axis=0)
    textured = free & (contrast.max(axis=0) > _PLAIN)
    residual = contrast.max(axis=0) * np.sqrt(1 - correlation.clip(0, 1) ** 2)
    matched = textured & (correlation > _ALIKE)
    return Steps(2 * columns, 2 * rows, 2 * flow, textured, matched, residual * free, brightening)


def like_exposed(image: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The image with the reference's brightness and contrast, if they differ much. Optical flow assumes both."""
    (mean, contrast), (wanted_mean, wanted_contrast) = (np.ravel(cv2.meanStdDev(each)) for each in (image, reference))
    if abs(mean - wanted_mean) < 3:
        return image
    gain = float(wanted_contrast / max(contrast, 1.0))
    return cv2.addWeighted(image, gain, image, 0, float(wanted_mean - gain * mean))
