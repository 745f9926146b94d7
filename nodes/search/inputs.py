"""Inputs that the search nodes share."""

from typing import Any

from ...vigor_core.search.scoring import DEFAULT_WINDOW, check_window
from ...vigor_core.util.errors import VigorError
from ..host.api import io
from ..host.causal_wan import FROM_THE_MODEL


def count_input(name: str, default: int, tooltip: str, least: int = 1, most: int = 64) -> Any:
    return io.Int.Input(name, default=default, min=least, max=most, tooltip=tooltip)


def generator_inputs() -> list[Any]:
    return [
        io.Vae.Input("vae", tooltip="The model's VAE. It decodes the final video."),
        io.Sigmas.Input(
            "sigmas",
            tooltip="The denoising steps, from BasicScheduler. A causal model takes simple and 4 steps.",
        ),
        io.Latent.Input(
            "latent",
            tooltip="Sets the video's size and length. A causal model takes EmptyARVideoLatent, or ARVideoI2V for a "
            "start image.",
        ),
        io.Vae.Input(
            "scoring_vae",
            optional=True,
            tooltip="Optional: a tiny VAE (lighttaew2_1) that decodes the tries much faster for scoring. The final "
            "video still uses the full VAE.",
        ),
        io.Sigmas.Input(
            "first_sigmas",
            optional=True,
            tooltip="Only for 1-step and 2-step models, which need 4 steps on their first block: connect a 4-step "
            "schedule here.",
        ),
    ]


def block_size_input() -> Any:
    return count_input(
        "block_size",
        FROM_THE_MODEL,
        "How many latent frames the model generates at a time (one block): 1 if it is frame-wise, 3 if chunk-wise. "
        "0 takes it from Load Causal-Forcing Checkpoint, and means 1 with any other loader.",
        least=0,
    )


def window_input() -> Any:
    tooltip = (
        "How many of the newest latent frames (4 video frames each) are judged together. Raise it to judge over a "
        "longer time, which is slower. 0 judges the whole video so far."
    )
    return count_input("window", DEFAULT_WINDOW, tooltip, least=0, most=30)


def window_problem(window: int | None) -> str:
    """For ComfyUI's check of a prompt, which comes before any model is loaded. A wired value is None."""
    try:
        check_window(DEFAULT_WINDOW if window is None else window)
    except VigorError as error:
        return str(error)
    return ""
