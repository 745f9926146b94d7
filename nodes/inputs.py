"""Inputs and outputs that several nodes share."""

from typing import Any

from .host import api
from .host.api import io

_CLIP = "A video, or an IMAGE batch of its frames."


def clip_input(tooltip: str = _CLIP, optional: bool = False) -> Any:
    return io.MultiType.Input("clip", [io.Video, io.Image], tooltip=tooltip, optional=optional)


def same_clip_type() -> Any:
    """For nodes that give back the type they were given."""
    return io.MatchType.Template("clip", [io.Video, io.Image])


def reward_input() -> Any:
    tooltip = "How to score. Without one, the classic back end is used, which needs no download."
    return api.Reward.Input("reward_model", optional=True, tooltip=tooltip)


def mask_input() -> Any:
    tooltip = "White marks what to leave out, such as people from SAM3, or sky. One mask, or one for each frame."
    return io.Mask.Input("mask", optional=True, tooltip=tooltip)


def seed_input(tooltip: str) -> Any:
    return io.Int.Input("seed", default=0, min=0, max=2**64 - 1, control_after_generate=True, tooltip=tooltip)


def score_outputs() -> list[Any]:
    return [
        api.Score.Output("score", tooltip="The whole score: the verdict, and when and where the shot breaks."),
        io.Float.Output("reward", tooltip="0 to 1. Higher is better."),
        io.Float.Output(
            "error_px", tooltip="The paper's reprojection error. Lower is better; infinite if there is none."
        ),
        io.String.Output("report", tooltip="The verdict, the figures and the reason."),
    ]


def fixed_seed_input() -> Any:
    """Not named seed, which the page would draw anew for each run. A job could then never be resumed."""
    tooltip = "The first seed. The others are derived from it. Keep it to resume."
    return io.Int.Input("first_seed", default=0, min=0, max=2**48, tooltip=tooltip)


def fps_input(tooltip: str) -> Any:
    return io.Float.Input("fps", default=16.0, min=1.0, max=240.0, tooltip=tooltip)
