"""Inputs and outputs that several nodes share."""

import math
from typing import Any

from ..vigor_core.reward.passing import GOOD_ENOUGH
from ..vigor_core.reward.score import Score
from ..vigor_core.util.errors import VigorError
from .host import api
from .host.api import io

_CLIP = "A video, or its frames as an IMAGE batch."


def clip_input(tooltip: str = _CLIP, **options: bool) -> Any:
    return io.MultiType.Input("clip", [io.Video, io.Image], display_name="video", tooltip=tooltip, **options)


def same_clip_type() -> Any:
    """For nodes that give back the type they were given."""
    return io.MatchType.Template("clip", [io.Video, io.Image])


def reward_input() -> Any:
    tooltip = (
        "Optional: a Reward Model, to change how videos are scored. Without one, the built-in classic scoring is "
        "used, which needs no download and no GPU."
    )
    return api.Reward.Input("reward_model", optional=True, tooltip=tooltip)


def mask_input(lazy: bool | None = None) -> Any:
    tooltip = (
        "White areas are not judged: use it for people (from SAM3, for example) or sky. Connect one mask for the "
        "whole video, or one for each frame."
    )
    return io.Mask.Input("mask", optional=True, lazy=lazy, tooltip=tooltip)


def seed_input(tooltip: str, changes: bool = True) -> Any:
    """`changes` is whether a new node draws another seed after each run."""
    control = io.ControlAfterGenerate.randomize if changes else io.ControlAfterGenerate.fixed
    return io.Int.Input("seed", default=0, min=0, max=2**64 - 1, control_after_generate=control, tooltip=tooltip)


def switch_step_input() -> Any:
    tooltip = (
        "With two experts: how many steps the high-noise one takes before the low-noise one goes on. 0 means half "
        "of them, as in ComfyUI's own Wan 2.2 workflows."
    )
    return io.Int.Input("switch_step", default=0, min=0, max=10_000, optional=True, tooltip=tooltip)


def second_expert_inputs() -> list[Any]:
    tooltip = "For Wan 2.2 14B: the low-noise model, after its own LoRA loaders. Connect the high-noise one to model."
    return [io.Model.Input("low_noise_model", optional=True, tooltip=tooltip), switch_step_input()]


def replay_input() -> Any:
    tooltip = (
        "Optional: a video that this search saved, from Load Video. It is made again from the seeds that it holds, "
        "without searching. The model, prompt and settings must be the same."
    )
    return io.Video.Input("replay", optional=True, tooltip=tooltip)


def score_outputs(is_output_list: bool = False) -> list[Any]:
    """`score_values` gives what goes on them."""
    return [
        api.Score.Output(
            "score",
            is_output_list=is_output_list,
            tooltip="The full result: the verdict, and when and where the video breaks. Trim to Stable Segment and "
            "Save Scores take it.",
        ),
        io.Float.Output(
            "reward",
            is_output_list=is_output_list,
            tooltip="The number that takes are ranked by, from 0 to 1. A good take typically gets 0.3 to 0.8. Sharp "
            "detail raises it too, so compare it only between takes of one shot.",
        ),
        io.Float.Output(
            "error_px",
            is_output_list=is_output_list,
            tooltip="How many pixels the tracked points are, on average, from where a solid scene would put them. "
            "Lower is better. It is infinite if nothing could be measured.",
        ),
        io.String.Output(
            "report", is_output_list=is_output_list, tooltip="The verdict, the main numbers and the reason, as text."
        ),
    ]


def score_values(score: Score) -> tuple[Score, float, float, str]:
    return score, score.reward, math.inf if score.error_px is None else score.error_px, score.summary()


def good_enough_input() -> Any:
    tooltip = (
        "The consistency that a take needs to pass. 0.85 is the verdict consistent, as rigid as camera footage; 0.7 "
        "lets a slight drift through. A cut, a freeze, a still picture or a missed camera move always fails."
    )
    return io.Float.Input(
        "good_enough", default=GOOD_ENOUGH, min=0.0, max=1.0, step=0.01, optional=True, tooltip=tooltip
    )


def verdict_outputs(whose: str, is_output_list: bool = False) -> list[Any]:
    return [
        io.String.Output(
            "verdict",
            is_output_list=is_output_list,
            tooltip=f"{whose} verdict: consistent, flawed, broken or unknown; or unreadable.",
        ),
        io.Boolean.Output(
            "passed", is_output_list=is_output_list, tooltip="Whether it is good enough. Connect it to a switch."
        ),
    ]


def prefix_input(default: str, tooltip: str) -> Any:
    return io.String.Input("filename_prefix", default=default, tooltip=tooltip)


def single_value(values: list[Any] | None, name: str) -> Any:
    """The one value of an input to a node that takes its inputs as lists."""
    if values and len(values) > 1:
        raise VigorError(f"{name} got a list of {len(values)}. Connect one.")
    return values[0] if values else None


def check_one_each(clips: list[Any], values: list[Any], name: str, remedy: str = "Connect one for each video.") -> None:
    if len(values) != len(clips):
        raise VigorError(f"There are {len(clips)} videos and {len(values)} {name}. {remedy}")


def fixed_seed_input() -> Any:
    """Not named seed, which the page would draw anew for each run. A job could then never be resumed."""
    tooltip = (
        "The seed of each prompt's first video. Any further seeds are derived from it. Keep it to resume a job, "
        "or change it for new videos."
    )
    return io.Int.Input("first_seed", default=0, min=0, max=2**48, tooltip=tooltip)


def fps_input(tooltip: str, optional: bool = False) -> Any:
    return io.Float.Input("fps", default=16.0, min=1.0, max=240.0, optional=optional, tooltip=tooltip)
