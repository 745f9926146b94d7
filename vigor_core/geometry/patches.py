"""Align small patches with their first look, so that a track does not drift as chained optical flow does."""

from dataclasses import dataclass, fields

import cv2
import numpy as np

RADIUS = 6
_STEPS = np.arange(-RADIUS, RADIUS + 1, 1.5, dtype=np.float32)
_X, _Y = (axis.ravel() for axis in np.meshgrid(_STEPS, _STEPS))
_GRID = np.stack([_X, _Y, np.ones_like(_X)])  # (3, P)
_ITERATIONS = 4
_NOISE = 0.5  # Grey levels. A plainer patch correlates with nothing.
# Why two looks of one point differ: the codec, in grey levels, and the change of view, as a share of the contrast.
_CODEC_NOISE, _VIEW_NOISE = 2.0, 0.02
# Holds the four terms of shape where the patch says little about them, as along an edge.
_DAMPING = np.diag([0.02, 0.02, 1e-5, 0.02, 0.02, 1e-5]).astype(np.float32)


def smoothed(gray: np.ndarray) -> np.ndarray:
    """The image that patches are read from."""
    return cv2.GaussianBlur(gray.astype(np.float32), (5, 5), 0.8)


def warps_at(pixels: np.ndarray) -> np.ndarray:
    """(N, 2, 3) affine warps that put an upright patch on each of `pixels` (N, 2)."""
    warps = np.zeros((len(pixels), 2, 3), np.float32)
    warps[:, 0, 0] = warps[:, 1, 1] = 1
    warps[:, :, 2] = pixels
    return warps


@dataclass(frozen=True, eq=False)
class Templates:
    """The first looks of N points, ready for inverse-compositional alignment (Baker and Matthews)."""

    looks: np.ndarray
    """(N, P), each with a mean of 0 and a length of about 1."""
    solvers: np.ndarray
    """(N, 6, P): from a difference of looks to the change of warp that explains it."""
    covariances: np.ndarray
    """(N, 2, 2) of the aligned position, in square pixels. It is large in a faint patch, and along an edge."""

    @classmethod
    def cut(cls, image: np.ndarray, pixels: np.ndarray) -> "Templates":
        warps = warps_at(pixels)
        looks, lengths = _normalised(_sample(image, warps))
        slopes = [_sample(cv2.Sobel(image, -1, x, 1 - x, ksize=1, scale=0.5), warps) / lengths for x in (1, 0)]
        jacobian = np.concatenate([slope[:, None] * _GRID for slope in slopes], axis=1)
        # A change of brightness or contrast must not move the patch.
        jacobian -= jacobian.mean(axis=2, keepdims=True)
        jacobian -= (jacobian @ looks[..., None]) * looks[:, None]
        hessian = jacobian @ jacobian.transpose(0, 2, 1) + _DAMPING
        inverse = np.linalg.inv(hessian)
        noise = (_CODEC_NOISE / lengths) ** 2 + _VIEW_NOISE**2
        return cls(looks, inverse @ jacobian, inverse[:, 2::3, 2::3] * noise[..., None])

    def __getitem__(self, which: np.ndarray) -> "Templates":
        return Templates(self.looks[which], self.solvers[which], self.covariances[which])

    def joined(self, other: "Templates") -> "Templates":
        return Templates(*(np.concatenate([getattr(self, f.name), getattr(other, f.name)]) for f in fields(self)))

    def correlation(self, image: np.ndarray, warps: np.ndarray) -> np.ndarray:
        """(N,) the normalised cross-correlation of each first look with the image under its warp."""
        return np.einsum("np,np->n", self.looks, _normalised(_sample(image, warps))[0])

    def align(self, image: np.ndarray, warps: np.ndarray) -> np.ndarray:
        """(N, 2, 3) the warps near these under which the image looks most like the first looks."""
        warps = warps.copy()
        for _ in range(_ITERATIONS):
            difference = _normalised(_sample(image, warps))[0] - self.looks
            change = (self.solvers @ difference[..., None]).reshape(-1, 2, 3)
            change[:, :, :2] = change[:, :, :2].clip(-0.3, 0.3)
            warps -= warps[:, :, :2] @ change.clip(-2, 2)
        return warps


def _sample(image: np.ndarray, warps: np.ndarray) -> np.ndarray:
    if not len(warps):
        return np.empty((0, len(_X)), np.float32)
    return cv2.remap(image, warps[:, 0] @ _GRID, warps[:, 1] @ _GRID, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _normalised(patches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    patches = patches - patches.mean(axis=1, keepdims=True)
    lengths = np.sqrt(np.einsum("np,np->n", patches, patches) + len(_X) * _NOISE**2)[:, None]
    return patches / lengths, lengths
