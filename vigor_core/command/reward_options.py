"""The options that choose a reward model."""

import argparse
import runpy
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..geometry.classic import ClassicBackend
from ..geometry.flow import FlowTracker
from ..geometry.moves import CAMERA_MOVES
from ..geometry.types import Backend, Tracker
from ..models.downloads import COTRACKER_RELEASES, LPIPS_RELEASES, VGGT_RELEASES, Release
from ..reward.epipolar import EpipolarReward
from ..reward.models import FunctionReward
from ..reward.pointwise import PRESETS, PointwiseReward
from ..reward.protocol import RewardModel
from ..reward.rules import RANKINGS
from ..reward.sampling import Sampling
from ..util.errors import VigorError
from ..util.files import file_hash
from ..util.packages import check_installed
from .console import chosen_device


def add_reward_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reward model (the classic back end, unless --vggt is given)").add_argument
    add("--reward", default="pointwise", help="pointwise (default), epipolar, pixel, or FILE.py:FUNCTION for your own")
    add("--vggt", metavar="MODEL", help=f"a checkpoint, or {VGGT_RELEASES[0].repository} to download it")
    add("--tracker", help=f"flow, a CoTracker3 checkpoint, or {COTRACKER_RELEASES[0].repository} to download it")
    add(
        "--lpips",
        metavar="MODEL",
        help=f"for LPIPS: a VGG-16 checkpoint, or {LPIPS_RELEASES[0].repository} to download it",
    )
    add("--device", help="such as cuda:1 or cpu (default: the best there is)")
    add("--preset", choices=PRESETS, default="default", help="three reference frames, or the paper's ten")
    add("--ranking", choices=RANKINGS, default="careful", help="paper ranks by Eq. 4 alone")
    add(
        "--want",
        choices=CAMERA_MOVES,
        metavar="MOVE",
        help=f"rank takes with this move first: {', '.join(CAMERA_MOVES)}",
    )
    add("--find-subjects", action="store_true", help="leave out people, animals and vehicles (downloads 330 MB once)")
    add(
        "--subject-models",
        nargs=2,
        type=Path,
        default=(),
        metavar=("DETR", "SAM2"),
        help="its two checkpoints, in place of the download",
    )
    add = parser.add_argument_group("ablations").add_argument
    add("--attention-layer", type=int, default=0, metavar="N", help="the global block of VGGT that makes the heatmaps")
    add("--patch", type=int, metavar="PIXELS", help="the side of the sampling patches (default: 4 with VGGT, else 8)")
    add("--top-fraction", type=float, default=Sampling.top_fraction, metavar="SHARE", help="of the patches, to sample")
    add("--max-points", type=int, default=Sampling.max_points, metavar="N", help="for each reference frame")
    add("--uniform", action="store_true", help="spread the points evenly instead")


def reward_options_given(options: argparse.Namespace) -> bool:
    parser = argparse.ArgumentParser()
    add_reward_options(parser)
    return any(getattr(options, name) != default for name, default in vars(parser.parse_args([])).items())


def reward_model(options: argparse.Namespace) -> RewardModel:
    sampling = Sampling(options.patch, options.top_fraction, options.max_points, options.uniform)
    pointwise = PointwiseReward(preset=options.preset, ranking=options.ranking, sampling=sampling, want=options.want)
    finds_subjects = options.find_subjects or options.subject_models
    if options.reward != "pointwise" and (options.tracker or finds_subjects or pointwise != PointwiseReward()):
        raise VigorError(
            "--tracker, --preset, --ranking, --want, --find-subjects and the sampling options apply only to "
            "--reward pointwise."
        )
    if options.attention_layer and not options.vggt:
        raise VigorError("--attention-layer needs --vggt.")
    if options.reward == "pixel":
        if not (options.vggt and options.lpips):
            raise VigorError("--reward pixel needs --vggt and --lpips.")
        from ..reward.pixel import PixelReward

        return PixelReward(_backend(options), chosen_lpips(options))
    if options.lpips:
        raise VigorError("--lpips applies only to --reward pixel.")
    if options.reward == "pointwise":
        subjects = None
        if finds_subjects:
            from ..geometry.subjects.finder import load_subject_finder

            detector, segmenter = options.subject_models or (None, None)
            subjects = load_subject_finder(detector, segmenter, chosen_device(options))
        return replace(pointwise, backend=_backend(options), tracker=_tracker(options), subjects=subjects)
    if options.vggt:
        raise VigorError("--vggt applies only to --reward pointwise and --reward pixel.")
    return EpipolarReward() if options.reward == "epipolar" else _own_reward(options.reward)


def chosen_lpips(options: argparse.Namespace) -> Any:
    if not options.lpips:
        return None
    from ..reward.perceptual import load_lpips

    return load_lpips(_checkpoint(options.lpips, LPIPS_RELEASES), chosen_device(options))


def _backend(options: argparse.Namespace) -> Backend:
    if not options.vggt:
        return ClassicBackend()
    check_installed("vggt")  # Before a download of 5 GB, not after it.
    from ..geometry.vggt import VggtBackend, load_vggt

    return VggtBackend(
        load_vggt(_checkpoint(options.vggt, VGGT_RELEASES), chosen_device(options)), options.attention_layer
    )


def _tracker(options: argparse.Namespace) -> Tracker | None:
    if options.tracker in (None, "flow"):
        return FlowTracker() if options.tracker else None
    from ..geometry.cotracker import CoTracker, load_cotracker

    return CoTracker(load_cotracker(_checkpoint(options.tracker, COTRACKER_RELEASES), chosen_device(options)))


def _checkpoint(name: str, releases: tuple[Release, ...]) -> Path:
    release = next((release for release in releases if release.repository == name), None)
    return Path(name) if release is None else release.fetch()


def _own_reward(reference: str) -> RewardModel:
    file, _, name = reference.rpartition(":")
    if not Path(file).is_file():
        raise VigorError(f"--reward {reference} names no file. Use pointwise, epipolar, pixel or FILE.py:FUNCTION.")
    sys.path.append(str(Path(file).resolve().parent))  # So that it can import the files beside it, as a script can.
    try:
        found = runpy.run_path(file).get(name)
    except (SyntaxError, ImportError) as error:
        raise VigorError(f"'{file}' cannot be loaded: {error}. Correct that in the file.") from error
    if isinstance(found, RewardModel):
        return found
    if not callable(found):
        raise VigorError(f"'{file}' has no function '{name}'. Check the name after the colon.")
    return FunctionReward(found, f"file {file_hash(Path(file))[:8]}")
