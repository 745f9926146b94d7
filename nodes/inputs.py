"""Inputs and outputs that several nodes share."""

from typing import Any

from .host import api
from .host.api import io

_CLIP = "A video, or its frames as an IMAGE batch."


def clip_input(tooltip: str = _CLIP, optional: bool = False) -> Any:
    return io.MultiType.Input("clip", [io.Video, io.Image], display_name="video", tooltip=tooltip, optional=optional)


def same_clip_type() -> Any:
    """For nodes that give back the type they were given."""
    return io.MatchType.Template("clip", [io.Video, io.Image])


def reward_input() -> Any:
    tooltip = (
        "Optional: a Reward Model, to change how videos are scored. Without one, the built-in classic scoring is "
        "used, which needs no download and no GPU."
    )
    return api.Reward.Input("reward_model", optional=True, tooltip=tooltip)


def mask_input() -> Any:
    tooltip = (
        "White areas are not judged: use it for people (from SAM3, for example) or sky. Connect one mask for the "
        "whole video, or one for each frame."
    )
    return io.Mask.Input("mask", optional=True, tooltip=tooltip)


def seed_input(tooltip: str) -> Any:
    return io.Int.Input("seed", default=0, min=0, max=2**64 - 1, control_after_generate=True, tooltip=tooltip)


def score_outputs() -> list[Any]:
    return [
        api.Score.Output(
            "score",
            tooltip="The full result: the verdict, and when and where the video breaks. Trim to Stable Segment takes "
            "it.",
        ),
        io.Float.Output(
            "reward",
            tooltip="The number that takes are ranked by, from 0 to 1. A good take typically gets 0.3 to 0.8. Sharp "
            "detail raises it too, so compare it only between takes of one shot.",
        ),
        io.Float.Output(
            "error_px",
            tooltip="How many pixels the tracked points are, on average, from where a solid scene would put them. "
            "Lower is better. It is infinite if nothing could be measured.",
        ),
        io.String.Output("report", tooltip="The verdict, the main numbers and the reason, as text."),
    ]


def fixed_seed_input() -> Any:
    """Not named seed, which the page would draw anew for each run. A job could then never be resumed."""
    tooltip = (
        "The seed of each prompt's first video. Any further seeds are derived from it. Keep it to resume a job, "
        "or change it for new videos."
    )
    return io.Int.Input("first_seed", default=0, min=0, max=2**48, tooltip=tooltip)


def fps_input(tooltip: str) -> Any:
    return io.Float.Input("fps", default=16.0, min=1.0, max=240.0, tooltip=tooltip)
