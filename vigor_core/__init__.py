"""VIGOR: measure how geometrically consistent a video is.

Names are imported on first use, so that the classic back end never waits for torch.
"""

from typing import Any

from .packages import require

__version__ = "0.3.0"

_HOMES = {
    "BlendedReward": "reward.models",
    "CandidateStore": "preference.store",
    "ClassicBackend": "geometry.classic",
    "Clip": "video.clip",
    "ClipSet": "evaluation.sets",
    "CoTracker": "geometry.cotracker",
    "EpipolarReward": "reward.epipolar",
    "Fault": "video.faults",
    "FlowTracker": "geometry.flow",
    "FunctionReward": "reward.models",
    "PairRules": "preference.pairs",
    "Pairs": "preference.pairs",
    "PixelReward": "reward.pixel",
    "PointwiseReward": "reward.pointwise",
    "Sampling": "reward.sampling",
    "Scene": "video.scene",
    "Score": "reward.score",
    "Shot": "video.shots",
    "TrainingSettings": "training.settings",
    "VggtBackend": "geometry.vggt",
    "VigorError": "errors",
    "best_of_n": "evaluation.sets",
    "build_pairs": "preference.pairs",
    "doubt": "reward.score",
    "evaluate": "evaluation.report",
    "import_gb3dv": "preference.gb3dv",
    "load_cotracker": "geometry.cotracker",
    "load_lpips": "reward.perceptual",
    "load_subject_finder": "geometry.subjects.finder",
    "load_vggt": "geometry.vggt",
    "ranking": "reward.score",
    "reconstruct": "evaluation.sfm",
    "reconstruct_from_depth": "evaluation.reconstruction",
    "rescore_store": "preference.filling",
    "score_clips": "reward.batch",
    "sets_at": "evaluation.sets",
    "train_lora": "training.run",
    "write_colmap": "evaluation.scene_files",
    "write_report": "drawing.report_page",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(require(f"{__name__}.{_HOMES[name]}"), name)
