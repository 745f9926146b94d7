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
            description="Loads VGGT, a geometry model: it works out a video's camera and depth. It is optional, since "
            "the built-in scoring needs no model.",
            inputs=[
                io.Combo.Input(
                    "model_name",
                    VGGT.choices(),
                    tooltip="A VGGT file in models/vggt, or a download (about 5 GB) that is saved there. VGGT-1B is "
                    "for non-commercial use only.",
                )
            ],
            outputs=[
                api.Backend.Output(
                    "vggt", tooltip="Connect it to geometry_model on Reward Model, Pixel Reward or Reconstruct 3D."
                )
            ],
        )

    @classmethod
    def execute(cls, model_name: str) -> Any:
        check_installed("vggt")  # Before a download of 5 GB, not after it.
        return io.NodeOutput(VggtBackend(managed(load_vggt(VGGT.path(model_name), compute_device(), compute_dtype()))))


class LoadTracker(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        tooltip = (
            "Optical flow is built in. CoTracker3 is a tracking model for non-commercial use: choose a file in "
            "models/cotracker, or a download that is saved there."
        )
        return io.Schema(
            node_id="VigorLoadTracker",
            display_name="Load Tracker",
            category=CATEGORY,
            description="Loads a tracker, which follows points from frame to frame. It is optional, and replaces the "
            "one that a Reward Model uses by default.",
            search_aliases=["cotracker", "optical flow"],
            inputs=[io.Combo.Input("tracker_name", [FLOW, *COTRACKER.choices()], tooltip=tooltip)],
            outputs=[api.Tracker.Output("tracker", tooltip="Connect it to tracker on Reward Model or Track Points.")],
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
            description="Finds people, animals and vehicles, so that a Reward Model judges only the set behind them: "
            "the walls, floor and landscape that should stand still.",
            search_aliases=["mask people", "segment", "sam2", "detr"],
            inputs=[
                io.Combo.Input(
                    "detector",
                    DETR.choices(),
                    tooltip="The model that finds the subjects (DETR). Choose a file in models/detr, or a "
                    "download (170 MB) that is saved there.",
                ),
                io.Combo.Input(
                    "segmenter",
                    SAM2.choices(),
                    tooltip="The model that outlines each subject (SAM 2.1 tiny). Choose a file in "
                    "models/sam2_transformers, or a download (160 MB) that is saved there.",
                ),
            ],
            outputs=[api.Subjects.Output("subject_finder", tooltip="Connect it to subject_finder on Reward Model.")],
        )

    @classmethod
    def execute(cls, detector: str, segmenter: str) -> Any:
        check_transformers()
        finder = load_subject_finder(DETR.path(detector), SAM2.path(segmenter), compute_device())
        return io.NodeOutput(replace(finder, network=managed(finder.network)))


class LoadLpips(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        tooltip = (
            "The image model that LPIPS runs on (ImageNet VGG-16). Choose a file in models/lpips, or a download that "
            "is saved there."
        )
        return io.Schema(
            node_id="VigorLoadLpips",
            display_name="Load LPIPS",
            category=CATEGORY,
            description="Loads LPIPS, a measure of how different two pictures look to the eye. Pixel Reward needs it, "
            "and Evaluate and Train Splats can use it.",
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
            description="Loads an original Causal-Forcing .pt file for the Search nodes, or CausVid's model.pt. Load "
            "Diffusion Model would mistake such a file for plain Wan, or refuse it.",
            search_aliases=["causvid"],
            inputs=[
                io.Combo.Input("model_name", DIFFUSION.choices(), tooltip="The .pt file in models/diffusion_models."),
                io.Combo.Input(
                    "kind",
                    list(BLOCKS),
                    tooltip="Whether the model generates 1 latent frame at a time (frame-wise), 3 (chunk-wise), or all "
                    "at once (bidirectional, as CausVid's first two). The file does not say, so go by "
                    "the folder that you downloaded it from.",
                ),
            ],
            outputs=[
                io.Model.Output(
                    "model", tooltip="An ordinary MODEL, for LoRA loaders, Search: Start or ComfyUI's own sampler."
                ),
                io.Int.Output(
                    "block_size",
                    tooltip="How many latent frames the model generates at a time: 1 or 3. ComfyUI's own "
                    "sampler needs it. The search nodes read it from the model.",
                ),
            ],
        )

    @classmethod
    def execute(cls, model_name: str, kind: Kind) -> Any:
        return io.NodeOutput(load_causal_forcing(DIFFUSION.path(model_name), kind), BLOCKS[kind])
