"""The measures that a report can hold."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from ..geometry.types import Backend
from ..reconstruction.sfm import reconstruct, sfm_metrics
from ..reward.epipolar import EpipolarReward
from ..reward.models import as_reward_model
from ..reward.pointwise import PointwiseReward
from ..reward.protocol import RewardModel
from ..reward.status import NO_PARALLAX
from ..util.errors import VigorError
from ..util.files import short_hash
from ..util.packages import VERSION, check_installed, optional_imports
from ..util.progress import Progress, sub_progress
from ..video.clip import Clip
from .matching import matching_metrics, stability_curve
from .outcome import Outcome

ABOUT = {
    "rerender": (
        "Rebuilds each frame in 3D from the others, and measures how alike they look (PSNR and SSIM, higher is "
        "better; LPIPS if connected, lower is better). It needs a Reward Model with VGGT or Depth Anything 3."
    ),
    "epi": (
        "The EPI column: how far details matched between frames are from fitting one camera move, in pixels. "
        "Lower is better."
    ),
    "rpx": (
        "The RPX column: how different each frame looks from a 3D rebuild of it. Lower is better. It needs Load "
        "LPIPS, and a Reward Model with VGGT or Depth Anything 3."
    ),
    "rpt": (
        "The RPT column: how many pixels tracked points are from where a solid scene would put them. Lower is "
        "better. It also adds the Reward column."
    ),
    "matching": (
        "Matches details between frames 30 apart, and counts the share that fits one solid scene (keep_ratio, "
        "higher is better). Videos need at least 31 frames."
    ),
    "stability": (
        "The share of matched details that fit one solid scene, for frames 10 to 60 apart. It shows how fast the "
        "scene drifts over time. Higher is better."
    ),
    "sfm": (
        "Rebuilds each video in 3D (structure from motion), and reports how many frames and points fit, and their "
        "error. It needs the pycolmap package."
    ),
    "splats": (
        "Trains Gaussian splats on each video, and measures how well they match frames left out of training. It "
        "needs an NVIDIA GPU and the pycolmap and gsplat packages."
    ),
    "vbench": (
        "Exports the videos for VBench, a separate video quality test that you run yourself. Run Evaluate again "
        "afterwards to add its results."
    ),
}
DEFAULT_METRICS = ("epi", "rpt", "matching")


@dataclass(frozen=True)
class Metric:
    name: str
    settings: str
    measure: Callable[[Clip, Progress], Outcome]
    models: Sequence[Any] = ()
    """The reward models, back ends and networks that decide its values."""
    threaded: bool = True
    """False for one that uses a network, and so takes one clip at a time."""
    needs_motion: bool = True
    """A static clip would get a perfect value, so it gets none."""

    @cached_property
    def fingerprint(self) -> str:
        return short_hash(VERSION, self.settings, [model.fingerprint for model in self.models if model])


def _from_values(function: Callable[[Clip, Progress], Mapping[str, float]]) -> Callable[[Clip, Progress], Outcome]:
    return lambda clip, progress: Outcome(function(clip, progress))


def _reprojection(model: RewardModel, clip: Clip, progress: Progress) -> Outcome:
    """Motion and reward are counted for static clips too: that is how standing still shows."""
    score = model.score(clip, progress)
    values = {"motion": score.motion, "reward": score.reward, "rpt": score.error_px if score.status == "ok" else None}
    values |= {"subject_motion": score.subject_motion, "stills": float(score.still)}
    known = {name: value for name, value in values.items() if value is not None and score.status != "unscorable"}
    reasons = {"static": NO_PARALLAX, "unscorable": "The picture is blank or wholly masked."}
    return Outcome(known, score.status, reasons.get(score.status, ""), score.still or score.status == "unscorable")


def _baseline(name: str, model: RewardModel, *parts: str) -> Metric:
    def measure(clip: Clip, progress: Progress) -> Outcome:
        score = model.score(clip, progress)
        if score.status != "ok":
            reason = "The view barely changes." if score.status == "static" else "The frames have too little in common."
            return Outcome({}, score.status, reason, failed=score.status != "static")
        return Outcome({name: sum(score.measures[part] for part in parts)})

    return Metric(name, model.name, measure, [model], model.thread_safe)


def _pointwise(name: str, model: RewardModel) -> Metric:
    return Metric(name, model.name, partial(_reprojection, model), [model], model.thread_safe, needs_motion=False)


MOTION = _pointwise("motion", PointwiseReward())
"""Always from the classic back end, so that it means the same in every report."""


@optional_imports()
def choose_metrics(
    names: Sequence[str],
    reward: Any = None,
    lpips: Any = None,
    device: Any = None,
    scratch: Path | None = None,
    rate: float | None = None,
) -> list[Metric]:
    """What is missing for a measure is said now, before any clip is read. VBench is not one of these.

    Measures that count frames read each clip at `rate` frames a second, if that is given.
    """
    if not names or not set(names) <= set(ABOUT):
        raise VigorError(f"The metrics are '{', '.join(names)}'. Choose some of {', '.join(ABOUT)}.")
    model = as_reward_model(reward)
    if "rpt" in names and not model.follows_points:
        raise VigorError(f"rpt needs the pointwise reward, not '{model.name}'. Connect Reward Model, or turn rpt off.")
    if {"sfm", "splats"} & set(names):
        check_installed("pycolmap")

    makers: dict[str, Callable[[], Metric]] = {
        "rerender": lambda: _rerender(_depth_backend(model), lpips),
        "epi": lambda: _baseline("epi", EpipolarReward(), "sampson_px"),
        "rpx": lambda: _pixel_reprojection(_depth_backend(model), lpips),
        "rpt": lambda: _pointwise("rpt", model),
        "matching": lambda: _matching("matching", "SIFT and FLANN at 1280x720", matching_metrics, rate),
        "stability": lambda: _matching("stability", "SIFT and FLANN at intervals of 10 to 60", stability_curve, rate),
        "sfm": lambda: _sfm(scratch),
        "splats": lambda: _splats(lpips, device, scratch),
    }
    return [make() for name, make in makers.items() if name in names]


def _matching(name: str, settings: str, measure: Callable[..., Mapping[str, float]], rate: float | None) -> Metric:
    return Metric(
        name,
        f"{settings}, at {rate:g} frames a second" if rate else settings,
        _from_values(partial(measure, rate=rate)),
    )


def _depth_backend(model: RewardModel) -> Backend:
    if model.depth_backend is None:
        raise VigorError("rerender and rpx need depth maps. Use a reward model with VGGT or Depth Anything 3.")
    return model.depth_backend


def _rerender(backend: Backend, lpips: Any) -> Metric:
    from ..reward.fidelity import rerender_metrics

    settings = f"rerender; {backend.name}; {lpips.name if lpips else 'no lpips'}"
    return Metric(
        "rerender", settings, _from_values(partial(rerender_metrics, backend, lpips)), [backend, lpips], False
    )


def _pixel_reprojection(backend: Backend, lpips: Any) -> Metric:
    from ..reward.pixel import PixelReward

    if lpips is None:
        raise VigorError("rpx needs LPIPS. Connect Load LPIPS, or pass --lpips.")
    return _baseline("rpx", PixelReward(backend, lpips), "mse", "lpips")


def _sfm(scratch: Path | None) -> Metric:
    import pycolmap

    def measure(clip: Clip, progress: Progress) -> dict[str, float]:
        return sfm_metrics(reconstruct(clip, progress=progress, scratch=scratch, threads=1))

    return Metric("sfm", f"pycolmap {pycolmap.__version__}", _from_values(measure))


def _splats(lpips: Any, device: Any, scratch: Path | None) -> Metric:
    import torch

    from ..reconstruction.splats import cuda_rasteriser, train_splats

    rasterise = cuda_rasteriser(gpu := device or torch.device("cuda"))

    def measure(clip: Clip, progress: Progress) -> dict[str, float]:
        found = reconstruct(clip, progress=sub_progress(progress, 0, 0.3), scratch=scratch)
        return train_splats(found, rasterise, gpu, progress=sub_progress(progress, 0.3, 1)).metrics(lpips)

    return Metric("splats", f"gsplat; {lpips.name if lpips else 'no lpips'}", _from_values(measure), [lpips], False)
