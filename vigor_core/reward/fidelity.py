"""PSNR, SSIM and LPIPS of a rendering against its frame."""

import cv2
import numpy as np
import torch

from ..geometry.types import Backend
from ..models.networks import Network
from ..util.packages import optional_imports
from ..util.progress import Progress, silent
from ..video.clip import Clip
from .pixel import Rendering, renderings
from .status import UnmeasurableError

_HIGHEST_PSNR = 100.0


def ssim(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    """At each pixel of two (B, 3, H, W) images in 0..1, with the usual Gaussian window."""
    with optional_imports():
        import kornia

    return kornia.metrics.ssim(first, second, 11)


def fidelity(rendering: Rendering, lpips: Network | None) -> dict[str, float]:
    """Over the covered pixels only."""
    image, actual, covered = rendering.image, rendering.actual, rendering.covered
    pair = torch.from_numpy(np.stack([rendering.filled, actual])).permute(0, 3, 1, 2) / 255
    similarity = ssim(pair[:1], pair[1:])[0].mean(0).numpy()
    values = {
        "psnr": min(cv2.PSNR(image[covered], actual[covered]), _HIGHEST_PSNR),
        "ssim": float(similarity[covered].mean()),
    }
    return values if lpips is None else {**values, "lpips": rendering.lpips(lpips)}


def mean_of(values: list[dict[str, float]]) -> dict[str, float]:
    return {name: float(np.mean([each[name] for each in values])) for name in values[0]}


def rerender_metrics(
    backend: Backend, lpips: Network | None, clip: Clip, progress: Progress = silent
) -> dict[str, float]:
    """Section 6.1: each key frame against the other frames' point cloud, rendered into it."""
    values, coverage = [], []
    for rendering in renderings(backend, clip, progress):
        coverage.append(rendering.coverage)
        if rendering.usable:
            values.append(fidelity(rendering, lpips))
    if len(values) < len(coverage) / 2:
        raise UnmeasurableError("The point cloud misses most of the frames, so the geometry is not usable.")
    return {**mean_of(values), "coverage": float(np.mean(coverage))}
