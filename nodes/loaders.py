"""VIGOR/loaders: the networks."""

from dataclasses import replace
from typing import Any

from ..vigor_core.geometry.cotracker import CoTracker, load_cotracker
from ..vigor_core.geometry.flow import FlowTracker
from ..vigor_core.geometry.subjects.finder import check_transformers, load_subject_finder
from ..vigor_core.geometry.vggt import VggtBackend, load_vggt
from ..vigor_core.models.downloads import (
    COTRACKER_RELEASES,
    DETR_RELEASES,
    LPIPS_RELEASES,
    SAM2_RELEASES,
    VGGT_RELEASES,
)
from ..vigor_core.reward.perceptual import load_lpips
from ..vigor_core.search.checkpoints import BLOCKS, Kind
from ..vigor_core.util.packages import check_installed
from .host import api
from .host.api import io
from .host.causal_loading import load_causal_forcing
from .host.folders import ModelFolder
from .host.memory import compute_device, compute_dtype, managed

CATEGORY = "VIGOR/loaders"
VGGT = ModelFolder("vggt", VGGT_RELEASES)
COTRACKER = ModelFolder("cotracker", COTRACKER_RELEASES)
DETR = ModelFolder("detr", DETR_RELEASES)
SAM2 = ModelFolder("sam2_transformers", SAM2_RELEASES)  # Other packs keep another layout of it in "sam2".
LPIPS = ModelFolder("lpips", LPIPS_RELEASES)
DIFFUSION = ModelFolder("diffusion_models", ())
FLOW = "optical flow (no download)"


class LoadVggt(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorLoadVggt",
            display_name="Load VGGT",
            category=CATEGORY,
            description="Loads VGGT, the paper's geometry model, for a Reward Model.",
            inputs=[
                io.Combo.Input("model_name", VGGT.choices(), tooltip="A file in models/vggt, or a download into it.")
            ],
            outputs=[api.Backend.Output("vggt", tooltip="For a Reward Model's geometry_model input.")],
        )

    @classmethod
    def execute(cls, model_name: str) -> Any:
        check_installed("vggt")  # Before a download of 5 GB, not after it.
        return io.NodeOutput(VggtBackend(managed(load_vggt(VGGT.path(model_name), compute_device(), compute_dtype()))))


class LoadTracker(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        tooltip = "Optical flow, a CoTracker3 file in models/cotracker, or a download into it."
        return io.Schema(
            node_id="VigorLoadTracker",
            display_name="Load Tracker",
            category=CATEGORY,
            description="Loads a point tracker to use in place of the back end's own.",
            search_aliases=["cotracker", "optical flow"],
            inputs=[io.Combo.Input("tracker_name", [FLOW, *COTRACKER.choices()], tooltip=tooltip)],
            outputs=[api.Tracker.Output("tracker", tooltip="For a Reward Model or Track Points.")],
        )

    @classmethod
    def execute(cls, tracker_name: str) -> Any:
        if tracker_name == FLOW:
            return io.NodeOutput(FlowTracker())
        return io.NodeOutput(CoTracker(managed(load_cotracker(COTRACKER.path(tracker_name), compute_device()))))


class LoadSubjectFinder(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorLoadSubjectFinder",
            display_name="Load Subject Finder",
            category=CATEGORY,
            description="Finds people, animals and vehicles, so that a Reward Model judges only the set behind them.",
            search_aliases=["mask people", "segment", "sam2", "detr"],
            inputs=[
                io.Combo.Input(
                    "detector", DETR.choices(), tooltip="DETR: a file in models/detr, or a download into it."
                ),
                io.Combo.Input(
                    "segmenter",
                    SAM2.choices(),
                    tooltip="SAM 2.1 tiny: a file in models/sam2_transformers, or a download into it.",
                ),
            ],
            outputs=[api.Subjects.Output("subject_finder", tooltip="For a Reward Model.")],
        )

    @classmethod
    def execute(cls, detector: str, segmenter: str) -> Any:
        check_transformers()
        finder = load_subject_finder(DETR.path(detector), SAM2.path(segmenter), compute_device())
        return io.NodeOutput(replace(finder, network=managed(finder.network)))


class LoadLpips(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        tooltip = "An ImageNet VGG-16 in models/lpips, or a download into it."
        return io.Schema(
            node_id="VigorLoadLpips",
            display_name="Load LPIPS",
            category=CATEGORY,
            description="Loads the perceptual distance that Pixel Reward and the reports use.",
            inputs=[io.Combo.Input("model_name", LPIPS.choices(), tooltip=tooltip)],
            outputs=[api.Lpips.Output("lpips", tooltip="For Pixel Reward, Evaluate or Train Splats.")],
        )

    @classmethod
    def execute(cls, model_name: str) -> Any:
        check_installed("lpips")
        return io.NodeOutput(managed(load_lpips(LPIPS.path(model_name), compute_device())))


class LoadCausalForcing(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorLoadCausalForcing",
            display_name="Load Causal-Forcing Checkpoint",
            category=CATEGORY,
            description="Loads Causal-Forcing's own .pt files, which Load Diffusion Model takes for plain Wan.",
            inputs=[
                io.Combo.Input("model_name", DIFFUSION.choices(), tooltip="A .pt file in models/diffusion_models."),
                io.Combo.Input("kind", list(BLOCKS), tooltip="Which of upstream's two folders the file is from."),
            ],
            outputs=[
                io.Model.Output("model", tooltip="An ordinary MODEL, for LoRA loaders, Start or the stock sampler."),
                io.Int.Output("block_size", tooltip="1 or 3 latent frames. Connect it to Start."),
            ],
        )

    @classmethod
    def execute(cls, model_name: str, kind: Kind) -> Any:
        return io.NodeOutput(load_causal_forcing(DIFFUSION.path(model_name), kind), BLOCKS[kind])
