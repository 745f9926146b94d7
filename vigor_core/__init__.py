"""VIGOR: measure how geometrically consistent a video is.

The names that need torch are imported on first use, so that the classic back end never waits for it.
"""

from typing import Any

from .curation.dataset import export_dataset
from .curation.markers import markers_otio
from .curation.selection import Selection
from .curation.table import scores_csv
from .drawing.fault_video import write_overlay_video
from .drawing.report_page import write_report
from .evaluation.report import evaluate
from .evaluation.sets import ClipSet, best_of_n, sets_at
from .geometry.classic import ClassicBackend
from .geometry.flow import FlowTracker
from .preference.pairs import PairRules, Pairs, build_pairs
from .preference.winners import winners_of
from .reconstruction.files import write_colmap
from .reconstruction.scene import reconstruct_from_depth
from .reconstruction.sfm import reconstruct
from .reward.edits import split_at_cuts
from .reward.epipolar import EpipolarReward
from .reward.models import BlendedReward, FunctionReward
from .reward.passing import passes
from .reward.pointwise import PointwiseReward
from .reward.protocol import Inspection, RewardModel, score_clips
from .reward.sampling import Sampling
from .reward.score import Score, doubt, ranking
from .store.candidates import CandidateStore
from .store.filling import rescore_store
from .synthetic.faults import Fault
from .synthetic.scene import Scene
from .synthetic.shots import Shot
from .training.settings import TrainingSettings
from .util.errors import VigorError
from .util.packages import VERSION, optional_imports
from .video.clip import Clip, clips_at

__version__ = VERSION
__all__ = [
    "BlendedReward", "CandidateStore", "ClassicBackend", "Clip", "ClipSet", "CoTracker", "EpipolarReward", "Fault",
    "FlowTracker", "FunctionReward", "Inspection", "PairRules", "Pairs", "PixelReward", "PointwiseReward",
    "RewardModel", "Sampling", "Scene", "Score", "Selection", "Shot", "TrainingSettings", "VggtBackend", "VigorError",
    "best_of_n", "build_pairs", "clips_at", "doubt", "evaluate", "export_dataset", "import_gb3dv", "load_cotracker",
    "load_lpips", "load_subject_finder", "load_vggt", "markers_otio", "passes", "ranking", "reconstruct",
    "reconstruct_from_depth", "rescore_store", "score_clips", "scores_csv", "sets_at", "split_at_cuts", "train_lora",
    "winners_of", "write_colmap", "write_overlay_video", "write_report",
]  # fmt: skip


@optional_imports()
def __getattr__(name: str) -> Any:
    match name:
        case "CoTracker" | "load_cotracker":
            from .geometry import cotracker

            return getattr(cotracker, name)
        case "VggtBackend" | "load_vggt":
            from .geometry import vggt

            return getattr(vggt, name)
        case "load_subject_finder":
            from .geometry.subjects.finder import load_subject_finder

            return load_subject_finder
        case "PixelReward":
            from .reward.pixel import PixelReward

            return PixelReward
        case "load_lpips":
            from .reward.perceptual import load_lpips

            return load_lpips
        case "import_gb3dv":
            from .preference.gb3dv import import_gb3dv

            return import_gb3dv
        case "train_lora":
            from .training.run import train_lora

            return train_lora
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
