"""VIGOR/rewards: recipes that turn a clip into a score."""

from dataclasses import replace
from typing import Any

from comfy.model_patcher import ModelPatcher

from ..vigor_core.geometry.classic import ClassicBackend
from ..vigor_core.geometry.functions import as_backend
from ..vigor_core.geometry.moves import CAMERA_MOVES
from ..vigor_core.geometry.subjects import SubjectFinder
from ..vigor_core.geometry.types import Backend, Tracker
from ..vigor_core.models.networks import Network
from ..vigor_core.reward.epipolar import EpipolarReward
from ..vigor_core.reward.models import BlendedReward
from ..vigor_core.reward.pixel import PixelReward
from ..vigor_core.reward.pointwise import PRESETS, PointwiseReward, Preset
from ..vigor_core.reward.rules import RANKINGS, Ranking
from ..vigor_core.reward.sampling import Sampling
from ..vigor_core.util.errors import VigorError
from .host import api
from .host.api import io
from .host.depth_anything import DepthAnythingBackend

CATEGORY = "VIGOR/rewards"
ANY_MOVE = "any move"


def _output() -> list[Any]:
    return [api.Reward.Output("reward_model", tooltip="For any node that scores, or for Blend Rewards.")]


def geometry_input(optional: bool, tooltip: str) -> Any:
    return io.MultiType.Input("geometry_model", [api.Backend, api.DepthAnything], optional=optional, tooltip=tooltip)


def backend_of(model: Any, attention_layer: int = 0) -> Backend:
    """From what is on a geometry_model wire: nothing, a back end, or ComfyUI's own Depth Anything 3."""
    if isinstance(model, ModelPatcher):
        model = DepthAnythingBackend(model)
    backend: Any = ClassicBackend() if model is None else as_backend(model)
    if attention_layer and not hasattr(backend, "attention_layer"):
        raise VigorError("Only VGGT has attention layers. Connect Load VGGT, or set attention_layer to 0.")
    return replace(backend, attention_layer=attention_layer) if attention_layer else backend


class RewardModelNode(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorRewardModel",
            display_name="Reward Model",
            category=CATEGORY,
            description="How to score: the back end, the subjects to leave out, and the move that you want.",
            inputs=[
                geometry_input(True, "VGGT or Depth Anything 3. Without one, the classic back end is used."),
                api.Tracker.Input("tracker", optional=True, tooltip="Without one: VGGT's own head, or optical flow."),
                io.Combo.Input(
                    "preset",
                    list(PRESETS),
                    tooltip="default samples points on 3 of 10 frames. paper uses all 10, at three times the cost.",
                ),
                io.Combo.Input(
                    "ranking",
                    list(RANKINGS),
                    tooltip="careful weighs consistency by how alive the shot is. paper ranks by the error alone.",
                ),
                io.Int.Input(
                    "attention_layer",
                    default=0,
                    min=0,
                    max=23,
                    advanced=True,
                    tooltip="The global block of VGGT whose attention makes the heatmaps. The paper uses 0.",
                ),
                io.Int.Input(
                    "patch",
                    default=0,
                    min=0,
                    max=64,
                    advanced=True,
                    tooltip="The side of the sampling patches, in pixels. 0 takes 4 with VGGT and 8 otherwise.",
                ),
                io.Float.Input(
                    "top_fraction",
                    default=Sampling.top_fraction,
                    min=0.01,
                    max=1.0,
                    step=0.01,
                    advanced=True,
                    tooltip="The share of patches that get a point.",
                ),
                io.Int.Input(
                    "max_points",
                    default=Sampling.max_points,
                    min=16,
                    max=8192,
                    advanced=True,
                    tooltip="The most points on one frame.",
                ),
                io.Boolean.Input(
                    "uniform",
                    default=False,
                    advanced=True,
                    tooltip="Spread the points evenly, whatever the heatmap says.",
                ),
                api.Subjects.Input(
                    "subject_finder",
                    optional=True,
                    tooltip="From Load Subject Finder. People, animals and vehicles are then left out of the verdict.",
                ),
                io.Combo.Input(
                    "want",
                    [ANY_MOVE, *CAMERA_MOVES],
                    optional=True,
                    tooltip="Takes in which the camera makes this move rank above all others.",
                ),
            ],
            outputs=_output(),
        )

    @classmethod
    def execute(
        cls,
        preset: Preset,
        ranking: Ranking,
        attention_layer: int,
        patch: int,
        top_fraction: float,
        max_points: int,
        uniform: bool,
        geometry_model: Any = None,
        tracker: Tracker | None = None,
        subject_finder: SubjectFinder | None = None,
        want: Any = ANY_MOVE,
    ) -> Any:
        backend, sampling = (
            backend_of(geometry_model, attention_layer),
            Sampling(patch or None, top_fraction, max_points, uniform),
        )
        move = None if want == ANY_MOVE else want
        return io.NodeOutput(PointwiseReward(backend, tracker, preset, ranking, sampling, subject_finder, move))


class EpipolarRewardNode(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorEpipolarReward",
            display_name="Epipolar Reward",
            category=CATEGORY,
            description="A baseline from the paper: the Sampson distance of SIFT matches. It favours still clips.",
            outputs=_output(),
        )

    @classmethod
    def execute(cls) -> Any:
        return io.NodeOutput(EpipolarReward())


class PixelRewardNode(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorPixelReward",
            display_name="Pixel Reward",
            category=CATEGORY,
            description="A baseline from the paper: each frame against the point cloud rendered into it.",
            inputs=[
                geometry_input(False, "VGGT or Depth Anything 3, for cameras and depth."),
                api.Lpips.Input("lpips", tooltip="From Load LPIPS."),
            ],
            outputs=_output(),
        )

    @classmethod
    def execute(cls, geometry_model: Any, lpips: Network) -> Any:
        return io.NodeOutput(PixelReward(backend_of(geometry_model), lpips))


class BlendRewards(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        inputs = []
        for letter in "abc":
            tooltip = "A reward model: one of this pack's, a blend, or your own."
            inputs += [
                api.Reward.Input(f"reward_{letter}", optional=letter == "c", tooltip=tooltip),
                io.Float.Input(
                    f"weight_{letter}",
                    default=1.0,
                    min=0.0,
                    max=100.0,
                    step=0.05,
                    tooltip=f"How much reward_{letter} counts, relative to the others.",
                ),
            ]
        return io.Schema(
            node_id="VigorBlendRewards",
            display_name="Blend Rewards",
            category=CATEGORY,
            description="The weighted mean of two or three reward models.",
            inputs=inputs,
            outputs=_output(),
        )

    @classmethod
    def execute(cls, **inputs: Any) -> Any:
        connected = [letter for letter in "abc" if inputs.get(f"reward_{letter}") is not None]
        return io.NodeOutput(BlendedReward(tuple((inputs[f"reward_{c}"], inputs[f"weight_{c}"]) for c in connected)))
