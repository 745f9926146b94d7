"""Pinhole cameras: Eq. 1 and Eq. 2 of the paper. Pixel centres lie on integers."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Cameras:
    """One camera for each of S key frames."""

    intrinsics: np.ndarray
    """(S, 3, 3), in pixels of the working size."""
    extrinsics: np.ndarray
    """(S, 3, 4), world to camera, in OpenCV's axes and at any scale."""

    def unproject(self, frame: np.ndarray, pixels: np.ndarray, depth: np.ndarray) -> np.ndarray:
        """Eq. 1: the world points (N, 3) of `pixels` (N, 2), each in its own `frame` (N,) at its `depth` (N,)."""
        intrinsics, extrinsics = self.intrinsics[frame], self.extrinsics[frame]
        plane = (pixels - intrinsics[:, :2, 2]) / intrinsics[:, (0, 1), (0, 1)]
        local = np.column_stack([plane, np.ones(len(plane))]) * depth[:, None]
        return np.einsum("nji,nj->ni", extrinsics[:, :, :3], local - extrinsics[:, :, 3])

    def project(self, world: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Eq. 2: the pixels (S, N, 2) and depths (S, N) of world points (N, 3) in every frame."""
        local = world @ self.extrinsics[:, :, :3].transpose(0, 2, 1) + self.extrinsics[:, None, :, 3]
        scaled = local @ self.intrinsics.transpose(0, 2, 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            return scaled[..., :2] / local[..., 2:], local[..., 2]


def inside(pixels: np.ndarray, size: tuple[int, int], margin: float = 0.0) -> np.ndarray:
    """Whether pixels (..., 2) lie in [margin, W - 1 - margin] x [margin, H - 1 - margin]. NaN does not."""
    x, y = pixels[..., 0], pixels[..., 1]
    return (x >= margin) & (x <= size[0] - 1 - margin) & (y >= margin) & (y <= size[1] - 1 - margin)
