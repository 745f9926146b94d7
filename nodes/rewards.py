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
    return [
        api.Reward.Output(
            "reward_model", tooltip="Connect it to reward_model on any node that scores, or to Blend Rewards."
        )
    ]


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
            description="Sets how videos are scored: which subjects to ignore, which camera move you want, and which "
            "models measure the scene. Connect it to any node that scores.",
            inputs=[
                geometry_input(
                    True,
                    "Optional: a model that works out the camera and depth, such as VGGT, Depth Anything 3 or "
                    "one from another pack. Without one, the built-in classic method is used, which needs no "
                    "download.",
                ),
                api.Tracker.Input(
                    "tracker",
                    optional=True,
                    tooltip="Optional: what follows points from frame to frame, from Load Tracker or another pack. "
                    "Without one, VGGT uses its own tracker and the others use optical flow.",
                ),
                io.Combo.Input(
                    "preset",
                    list(PRESETS),
                    tooltip="How thoroughly error_px is measured. default starts points on 3 of the 10 frames "
                    "that are checked. paper uses all 10, as the VIGOR paper does, at three times the "
                    "cost.",
                ),
                io.Combo.Input(
                    "ranking",
                    list(RANKINGS),
                    tooltip="careful prefers takes whose scenery holds its shape and that also move. paper ranks "
                    "by error_px alone, as the VIGOR paper does, so a frozen video wins. Use careful to "
                    "choose takes.",
                ),
                io.Int.Input(
                    "attention_layer",
                    default=0,
                    min=0,
                    max=23,
                    advanced=True,
                    tooltip="VGGT only: which of its attention layers decides where the tracked points go. Leave "
                    "it at 0 unless you are experimenting.",
                ),
                io.Int.Input(
                    "patch",
                    default=0,
                    min=0,
                    max=64,
                    advanced=True,
                    tooltip="Frames are split into squares of this many pixels, and each gets at most one tracked "
                    "point. Raise it for fewer points, further apart. 0 is automatic: 4 with VGGT, "
                    "otherwise 8.",
                ),
                io.Float.Input(
                    "top_fraction",
                    default=Sampling.top_fraction,
                    min=0.01,
                    max=1.0,
                    step=0.01,
                    advanced=True,
                    tooltip="The share of those squares (see patch) that get a tracked point, most useful first. "
                    "Raise it to cover more of the frame, or lower it to use only the best spots.",
                ),
                io.Int.Input(
                    "max_points",
                    default=Sampling.max_points,
                    min=16,
                    max=8192,
                    advanced=True,
                    tooltip="The most points to start on one frame. Lower it to track faster, or raise it to "
                    "measure more of the frame.",
                ),
                io.Boolean.Input(
                    "uniform",
                    default=False,
                    advanced=True,
                    tooltip="Spread the tracked points evenly, instead of putting them on the most useful spots. "
                    "Leave it off unless you are experimenting.",
                ),
                api.Subjects.Input(
                    "subject_finder",
                    optional=True,
                    tooltip="From Load Subject Finder: people, animals and vehicles are then not judged. Use it "
                    "when a subject fills much of the frame.",
                ),
                io.Combo.Input(
                    "want",
                    [ANY_MOVE, *CAMERA_MOVES],
                    display_name="wanted move",
                    optional=True,
                    tooltip="The camera move that you asked for. Takes that make it rank above all others. A pan "
                    "or tilt turns the camera; a truck (sideways), pedestal (up or down) or dolly (in or "
                    "out) moves it.",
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
            description="A simpler reward, for comparison: checks that details matched between frames fit one camera "
            "move. It favours videos that barely move, so use Reward Model to choose takes.",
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
            description="A simpler reward, for comparison: rebuilds each frame in 3D from the others, and measures "
            "how different it looks. It favours videos that barely move, so use Reward Model to choose "
            "takes.",
            inputs=[
                geometry_input(False, "The model that works out the camera and depth: VGGT or Depth Anything 3."),
                api.Lpips.Input("lpips", tooltip="From Load LPIPS. It measures how different two pictures look."),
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
            tooltip = "A reward to mix in: Reward Model, another reward node, another blend, or one of your own."
            inputs += [
                api.Reward.Input(f"reward_{letter}", optional=letter == "c", tooltip=tooltip),
                io.Float.Input(
                    f"weight_{letter}",
                    default=1.0,
                    min=0.0,
                    max=100.0,
                    step=0.05,
                    tooltip=f"How much reward_{letter} counts, relative to the others. "
                    "Weights of 3 and 1 give 75% and 25%.",
                ),
            ]
        return io.Schema(
            node_id="VigorBlendRewards",
            display_name="Blend Rewards",
            category=CATEGORY,
            description="Mixes two or three reward models into one, as a weighted average.",
            inputs=inputs,
            outputs=_output(),
        )

    @classmethod
    def execute(cls, **inputs: Any) -> Any:
        connected = [letter for letter in "abc" if inputs.get(f"reward_{letter}") is not None]
        return io.NodeOutput(BlendedReward(tuple((inputs[f"reward_{c}"], inputs[f"weight_{c}"]) for c in connected)))
