"""Cameras: Eq. 1 and Eq. 2 of the paper. Pixel centres lie on integers."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Cameras:
    """One camera for each of S key frames."""

    intrinsics: np.ndarray
    """(S, 3, 3), in pixels of the working size."""
    extrinsics: np.ndarray
    """(S, 3, 4), world to camera, in OpenCV's axes and at any scale."""
    distortion: float = 0.0
    """The lens's radial distortion, as in `undistort`. The paper's cameras have none."""

    def unproject(self, frame: np.ndarray, pixels: np.ndarray, depth: np.ndarray) -> np.ndarray:
        """Eq. 1: the world points (N, 3) of `pixels` (N, 2), each in its own `frame` (N,) at its `depth` (N,)."""
        intrinsics, extrinsics = self.intrinsics[frame], self.extrinsics[frame]
        plane = undistort((pixels - intrinsics[:, :2, 2]).T, self.distortion).T / intrinsics[:, (0, 1), (0, 1)]
        local = np.column_stack([plane, np.ones(len(plane))]) * depth[:, None]
        return np.einsum("nji,nj->ni", extrinsics[:, :, :3], local - extrinsics[:, :, 3])

    def project(self, world: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Eq. 2: the pixels (S, N, 2) and depths (S, N) of world points (N, 3) in every frame."""
        local = world @ self.extrinsics[:, :, :3].transpose(0, 2, 1) + self.extrinsics[:, None, :, 3]
        with np.errstate(divide="ignore", invalid="ignore"):
            offsets = local[..., :2] / local[..., 2:] * self.intrinsics[:, None, (0, 1), (0, 1)]
            return distort(offsets.T, self.distortion).T + self.intrinsics[:, None, :2, 2], local[..., 2]


def undistort(offsets: np.ndarray, distortion: float) -> np.ndarray:
    """Fitzgibbon's division model, on offsets (2, ...) from the principal point. A wide lens's is negative."""
    return offsets / (1 + distortion * (offsets[0] ** 2 + offsets[1] ** 2))


def distort(offsets: np.ndarray, distortion: float) -> np.ndarray:
    """The inverse of `undistort`."""
    return offsets * (2 / (1 + np.sqrt(np.maximum(1 - 4 * distortion * (offsets[0] ** 2 + offsets[1] ** 2), 0))))


def inside(pixels: np.ndarray, size: tuple[int, int], margin: float = 0.0) -> np.ndarray:
    """Whether pixels (..., 2) lie in [margin, W - 1 - margin] x [margin, H - 1 - margin]. NaN does not."""
    x, y = pixels[..., 0], pixels[..., 1]
    return (x >= margin) & (x <= size[0] - 1 - margin) & (y >= margin) & (y <= size[1] - 1 - margin)
