"""A slow, dense stand-in for `gsplat.rasterization`, which needs CUDA. It draws every splat at every pixel."""

from dataclasses import replace

import cv2
import numpy as np
import torch
from gsplat.utils import normalized_quat_to_rotmat


def shrunk(found, every=5):
    """A reconstruction from frames of 518x294 at a fourteenth of the size, with only some of its points."""
    frames = [
        replace(
            each,
            rgb=cv2.resize(each.rgb, (37, 21), interpolation=cv2.INTER_AREA),
            points=each.points[each.points % every == 0],
        )
        for each in found.frames
    ]
    lenses = np.array([[1, 0, -6.5], [0, 1, -6.5], [0, 0, 14]]) / 14 @ found.cameras.intrinsics
    return replace(found, frames=frames, cameras=replace(found.cameras, intrinsics=lenses))


def rasterise(means, quats, scales, opacities, colors, viewmats, lenses, width, height, sh_degree, packed):
    assert (sh_degree, packed, len(viewmats)) == (1, False, 1)
    rotation, shift, lens = viewmats[0, :3, :3], viewmats[0, :3, 3], lenses[0]
    local = means @ rotation.T + shift
    depth, focal = local[:, 2:].clamp(min=0.01), lens.diagonal()[:2]
    centres = (local[:, :2] / depth * focal + lens[:2, 2])[None]
    jacobian = torch.cat([torch.eye(2).expand(len(means), 2, 2), -(local[:, :2] / depth)[..., None]], dim=2)
    axes = normalized_quat_to_rotmat(torch.nn.functional.normalize(quats)) * scales[:, None]
    flat = (jacobian * (focal / depth)[..., None]) @ rotation @ axes
    covariance = flat @ flat.mT + 0.3 * torch.eye(2)

    x, y, z = torch.nn.functional.normalize(means + rotation.T @ shift).T[..., None]
    colour = (
        0.28209479 * colors[:, 0] + 0.48860251 * (z * colors[:, 2] - y * colors[:, 1] - x * colors[:, 3]) + 0.5
    ).relu()
    order = depth[:, 0].argsort()
    (a, b), (_, c) = covariance.inverse()[order].permute(1, 2, 0)
    dx, dy = (
        torch.arange(width)[:, None] + 0.5 - centres[0, order, 0],
        torch.arange(height)[:, None, None] + 0.5 - centres[0, order, 1],
    )
    power = (a * dx**2 / 2 + c * dy**2 / 2 + b * dx * dy).clamp(0, 20)
    alpha = ((opacities * (local[:, 2] > 0.01))[order] * (-power).exp()).clamp(max=0.999)
    weights = alpha * (1 - alpha).cumprod(-1) / (1 - alpha)
    radii = 3 * covariance.diagonal(dim1=1, dim2=2).sqrt().detach()[None]
    info = {"means2d": centres, "radii": radii, "gaussian_ids": None, "width": width, "height": height, "n_cameras": 1}
    return (weights @ colour[order])[None], weights.sum(-1)[None, ..., None], info
