"""Gaussian splatting on a reconstruction, with gsplat, scored on frames that it was not trained on."""

import importlib.util
import random
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy.spatial import KDTree

from ..models.networks import Network
from ..reward.fidelity import fidelity, mean_of, ssim
from ..reward.pixel import Rendering
from ..reward.status import UnmeasurableError
from ..util.errors import VigorError
from ..util.packages import GSPLAT_ON_WINDOWS, optional_imports
from ..util.progress import Progress, silent
from .scene import TYPICAL_DEPTH, Reconstruction

STEPS = 3000
_HOLD_OUT_EVERY = 8
_DEGREE = 1  # A clip sees each surface from too few directions for more.
_BASE_COLOUR = 0.28209479177387814  # The constant spherical harmonic.
# The rates of the original 3D Gaussian Splatting.
_RATES = {
    "means": 1.6e-4 * TYPICAL_DEPTH,
    "scales": 5e-3,
    "quats": 1e-3,
    "opacities": 5e-2,
    "sh0": 2.5e-3,
    "shN": 1.25e-4,
}


@dataclass(frozen=True, eq=False)
class Splats:
    ply: bytes
    count: int
    held_out: list[Rendering]

    def metrics(self, lpips: Network | None = None) -> dict[str, float]:
        return {
            f"splat_{name}": value for name, value in mean_of([fidelity(each, lpips) for each in self.held_out]).items()
        }


def cuda_rasteriser(device: torch.device) -> Callable[..., Any]:
    if device.type != "cuda" or not torch.cuda.is_available():
        raise VigorError("Gaussian splatting needs an NVIDIA GPU. Export a COLMAP project, and train it elsewhere.")
    with optional_imports():
        from gsplat import rasterization

    if sys.platform == "win32" and importlib.util.find_spec("gsplat.csrc") is None:  # Only a prebuilt wheel has that.
        raise VigorError(GSPLAT_ON_WINDOWS)
    try:
        from gsplat.cuda._backend import _C  # This compiles it, the first time.
    except Exception as error:  # Its compiler's whole log is the message.
        raise VigorError(
            "gsplat could not compile its CUDA code; the console has the compiler's log. The CUDA toolkit must match "
            f"torch's, {torch.version.cuda}. Or use Export COLMAP, and train the splats in another program."
        ) from error
    if _C is None:
        raise VigorError(
            f"gsplat needs the CUDA toolkit {torch.version.cuda} to compile. Install it, or a prebuilt gsplat."
        )
    return rasterization


@torch.inference_mode(False)
@torch.enable_grad()
def train_splats(
    found: Reconstruction,
    rasterise: Callable[..., Any],
    device: torch.device,
    steps: int = STEPS,
    progress: Progress = silent,
) -> Splats:
    """Every eighth frame is held out. `rasterise` has the form of `gsplat.rasterization`."""
    with optional_imports():
        import gsplat

    count = len(found.frames)
    held_out = range(min(_HOLD_OUT_EVERY, count) // 2, count, _HOLD_OUT_EVERY)
    training = [index for index in range(count) if index not in held_out]
    poses = torch.eye(4, device=device).repeat(count, 1, 1)
    poses[:, :3] = torch.tensor(found.cameras.extrinsics)
    lenses = torch.tensor(found.cameras.intrinsics, dtype=torch.float32, device=device)
    lenses[:, :2, 2] += 0.5  # gsplat's pixel centres are COLMAP's.
    images = [torch.tensor(frame.rgb, device=device) for frame in found.frames]
    splats = _starting_splats(found, held_out).to(device)

    def render(index: int) -> tuple[torch.Tensor, dict[str, Any]]:
        shape = splats["means"], splats["quats"], splats["scales"].exp(), splats["opacities"].sigmoid()
        camera = poses[[index]], lenses[[index]], *images[index].shape[1::-1]
        colours = torch.cat([splats["sh0"], splats["shN"]], dim=1)
        image, _, info = rasterise(*shape, colours, *camera, sh_degree=_DEGREE, packed=False)
        return image.permute(0, 3, 1, 2), info

    optimisers = {name: torch.optim.Adam([splats[name]], rate, eps=1e-15) for name, rate in _RATES.items()}
    strategy = gsplat.DefaultStrategy(
        refine_start_iter=steps // 10,
        refine_stop_iter=steps // 2,
        refine_every=min(steps // 10 + 1, 100),
        reset_every=steps,
    )
    state, chance = strategy.initialize_state(TYPICAL_DEPTH), random.Random(0)
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.manual_seed(0)
        for step in range(steps):
            progress(step / steps)
            image, info = render(index := chance.choice(training))
            actual = images[index].permute(2, 0, 1)[None] / 255
            strategy.step_pre_backward(splats, optimisers, state, step, info)
            (0.8 * (image - actual).abs().mean() + 0.2 * (1 - ssim(image, actual).mean())).backward()
            optimisers["means"].param_groups[0]["lr"] = _RATES["means"] * 0.01 ** (step / steps)
            for optimiser in optimisers.values():
                optimiser.step()
                optimiser.zero_grad()
            strategy.step_post_backward(splats, optimisers, state, step, info, packed=False)
            if not len(splats["means"]):
                raise UnmeasurableError("No splats are left: the frames do not agree with the cameras.")

    with torch.no_grad():
        drawn = [
            (render(index)[0][0].permute(1, 2, 0).clamp(0, 1) * 255).round().byte().cpu().numpy() for index in held_out
        ]
        ply = gsplat.export_splats(**{name: splats[name].detach().cpu() for name in _RATES})
    actuals = (found.frames[index].rgb for index in held_out)
    renderings = [Rendering(a, b, np.ones(b.shape[:2], bool)) for a, b in zip(drawn, actuals, strict=True)]
    return Splats(ply, len(splats["means"]), renderings)


def _starting_splats(found: Reconstruction, held_out: range) -> torch.nn.ParameterDict:
    """One faint ball for each point that a training frame shows, as wide as the gap to its neighbours."""
    used = np.unique(np.concatenate([frame.points for i, frame in enumerate(found.frames) if i not in held_out]))
    points, count = found.points[used], len(used)
    gaps = KDTree(points).query(points, min(4, count))[0][:, 1:].mean(axis=1).clip(1e-4, TYPICAL_DEPTH / 20)
    values = {
        "means": points,
        "scales": np.log(gaps)[:, None].repeat(3, axis=1),
        "quats": np.tile([1.0, 0, 0, 0], (count, 1)),
        "opacities": np.full(count, np.log(0.1 / 0.9)),
        "sh0": (found.colours[used, None] / 255 - 0.5) / _BASE_COLOUR,
        "shN": np.zeros((count, (_DEGREE + 1) ** 2 - 1, 3)),
    }
    return torch.nn.ParameterDict({name: torch.tensor(value, dtype=torch.float32) for name, value in values.items()})
