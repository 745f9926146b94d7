"""Geometry-aware sampling (section 4.1): the centres of the patches that the heatmap rates highest."""

from dataclasses import dataclass

import numpy as np

from ..geometry.types import Points
from ..util.errors import VigorError
from ..video.windows import Window


@dataclass(frozen=True)
class Sampling:
    patch: int | None = None
    """The side of a patch in pixels. None takes the back end's own: the paper's 4 with VGGT."""
    top_fraction: float = 0.2
    max_points: int = 2048
    """For each reference frame."""
    uniform: bool = False
    """Spread the same number of points evenly, whatever the heatmap says."""

    def __post_init__(self) -> None:
        if self.patch is not None and not 2 <= self.patch <= 64:
            raise VigorError(f"The patch size is {self.patch}. Choose one from 2 to 64 pixels.")
        if not 0 < self.top_fraction <= 1:
            raise VigorError(f"The top fraction is {self.top_fraction}. Choose one above 0 and up to 1.")
        if not 1 <= self.max_points <= 8192:
            raise VigorError(f"The most points for a frame is {self.max_points}. Choose from 1 to 8,192.")


def sample_points(window: Window, heatmaps: np.ndarray, sampling: Sampling, default_patch: int) -> Points:
    """Points on each reference frame, from `heatmaps` (S, H, W). A patch that touches the mask is left out."""
    patch, (width, height) = sampling.patch or default_patch, window.size
    x, y = (np.minimum(np.arange(0, side, patch) + patch // 2, side - 1) for side in (width, height))
    centres = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    chosen, even = [], _even_rating(len(x), len(y))
    for reference in window.references:
        mask = window.key_frames[reference].left_out
        free = np.arange(len(centres)) if mask is None else np.flatnonzero(_patch_means(mask, patch) == 0)
        count = min(max(int(len(free) * sampling.top_fraction), 1), sampling.max_points)
        rating = even if sampling.uniform else _patch_means(heatmaps[reference], patch).astype(np.float32)
        # Among equals, as in a flat heatmap, the points are spread evenly.
        chosen.append(centres[free[np.lexsort((-even[free], -rating[free]))[:count]]])
    return Points.join(window.references, chosen)


def _patch_means(image: np.ndarray, patch: int) -> np.ndarray:
    """Row by row. The partial patches at the right and bottom edges count, with the pixels that they have."""
    rows, columns = (np.arange(0, side, patch) for side in image.shape)
    sums = np.add.reduceat(np.add.reduceat(image.astype(np.float64), rows, axis=0), columns, axis=1)
    areas = np.outer(np.diff(rows, append=image.shape[0]), np.diff(columns, append=image.shape[1]))
    return np.asarray(sums / areas).ravel()


def _even_rating(columns: int, rows: int) -> np.ndarray:
    """A fixed pattern whose top share is evenly spread, whatever the share: the R2 low-discrepancy lattice."""
    plastic = 1.324717957244746
    return np.asarray((np.arange(columns) / plastic + np.arange(rows)[:, None] / plastic**2) % 1).ravel()
