"""Generate the broken part of a take again: Retake Mask, and Apply Retake."""

from typing import Any

import torch

from ...vigor_core.reward.models import as_reward_model
from ...vigor_core.reward.score import Score
from ...vigor_core.search.retake import (
    DEFAULT_MARGIN,
    EXTENTS,
    LEAST_GAIN,
    Extent,
    LatentGrid,
    describe_mask,
    objection,
    pasted,
    retake_mask,
)
from ...vigor_core.util.errors import ModelError
from ...vigor_core.video.clip import Clip
from ...vigor_core.video.sources import DEFAULT_FPS
from ..host import api
from ..host.api import io
from ..host.progress import progress_bar
from ..host.videos import as_video
from ..inputs import clip_input, reward_input, same_clip_type
from ..panels import viewer_row
from ..viewer.reviews import review_from_score
from ..viewer.scoring import review_all
from . import CATEGORY
from .inputs import count_input

_VACE_BLANK = 0.5
_TINT = (1.0, 0.0, 0.0)


def _parts(video: Any) -> tuple[torch.Tensor, float, Any]:
    """The frames, the frame rate and the sound of a VIDEO or an IMAGE."""
    if isinstance(video, torch.Tensor):
        return video[..., :3].float().cpu(), DEFAULT_FPS, None
    parts = video.get_components()
    return _parts(parts.images)[0], float(parts.frame_rate), parts.audio


class RetakeMask(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorRetakeMask",
            display_name="Retake Mask",
            category=CATEGORY,
            description="Marks when and where a take breaks, so that a video model can generate only that part again.",
            search_aliases=["inpaint", "vace", "repair"],
            inputs=[
                clip_input("The take to mend: a video, or its frames as an IMAGE batch."),
                api.Score.Input("score", tooltip="This take's score, from Score Video or Search Drafts."),
                io.Vae.Input(
                    "vae", tooltip="The VAE of the model that generates the retake. The mask follows its grid."
                ),
                io.Combo.Input(
                    "extent",
                    list(EXTENTS),
                    tooltip="where it breaks: a box around each break, for VACE. whole frames: all of the picture "
                    "while it breaks, for a noise mask. to the end: everything from the first break on, which gives "
                    "the model the most freedom.",
                ),
                count_input(
                    "margin",
                    DEFAULT_MARGIN,
                    "How many more frames to generate before and after each break. Raise it if the joins show.",
                    least=0,
                ),
            ],
            outputs=[
                io.Mask.Output(
                    "mask", tooltip="White where the take is made again. For VACE's control_masks, and Apply Retake."
                ),
                io.Mask.Output("latent_mask", tooltip="The same for each latent frame, for Set Latent Noise Mask."),
                io.Image.Output(
                    "control_video", tooltip="The frames with the masked part in grey, as VACE takes them."
                ),
                *(
                    io.Int.Output(name, tooltip=f"The take's {name}, for VACE.")
                    for name in ("width", "height", "length")
                ),
            ],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(cls, clip: Any, score: Score, vae: Any, extent: Extent, margin: int) -> Any:
        if not (stride := vae.temporal_compression_decode()):
            raise ModelError("This VAE is for pictures. Connect the VAE of the video model.")
        images, fps, _ = _parts(clip)
        frames, height, width = images.shape[:3]
        grid, take = (
            LatentGrid(frames, height, width, stride, vae.spacial_compression_decode()),
            Clip.from_array(images),
        )
        cells = retake_mask(score, grid, extent, margin, take.bars(next(take.pictures())))
        mask = torch.from_numpy(grid.in_pixels(cells))
        control = images.masked_fill(mask[..., None], _VACE_BLANK)
        outputs = mask.float(), torch.from_numpy(cells).float(), control, width, height, frames
        tinted = torch.where(mask[..., None], (images + torch.tensor(_TINT)) / 2, images)
        review = review_from_score(Clip.from_array(tinted, fps, "the mask"), score, progress=progress_bar())
        return io.NodeOutput(
            *outputs, ui={"vigor_scores": [viewer_row(review)], "vigor_text": [describe_mask(mask.numpy(), score)]}
        )


class ApplyRetake(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        kind = same_clip_type()
        return io.Schema(
            node_id="VigorApplyRetake",
            display_name="Apply Retake",
            category=CATEGORY,
            description="Puts the retake into the masked part of the original, and keeps it only if the take is then "
            "clearly better. Otherwise the original comes out unchanged.",
            inputs=[
                io.MatchType.Input("original", kind, tooltip="The take that Retake Mask was given."),
                io.MultiType.Input(
                    "retake",
                    [io.Video, io.Image],
                    lazy=True,
                    tooltip="The newly generated video, from Search Drafts or VAE Decode. If the mask is empty, it is "
                    "not generated at all.",
                ),
                io.Mask.Input("mask", tooltip="The mask output of Retake Mask."),
                reward_input(),
                io.Float.Input(
                    "min_gain",
                    default=LEAST_GAIN,
                    min=-1.0,
                    max=1.0,
                    step=0.01,
                    tooltip="How much the reward must rise for the retake to be used. Smaller gains are often chance. "
                    "-1 always uses it.",
                ),
            ],
            outputs=[
                io.MatchType.Output(
                    kind, "video", tooltip="The mended take, with the original's sound and frame rate, or the original."
                ),
                io.Boolean.Output("improved", tooltip="Whether the retake was used."),
                api.Score.Output("score", tooltip="The result's score, for another Retake Mask."),
            ],
            is_output_node=True,
        )

    @classmethod
    def check_lazy_status(cls, mask: torch.Tensor, retake: Any = None, **others: Any) -> list[str]:
        return ["retake"] if retake is None and mask.any() else []

    @classmethod
    def execute(cls, original: Any, retake: Any, mask: torch.Tensor, min_gain: float, reward_model: Any = None) -> Any:
        images, fps, audio = _parts(original)
        clips = [Clip.from_array(images, fps, "original")]
        if mask.any():
            mended = torch.from_numpy(pasted(images.numpy(), _parts(retake)[0].numpy(), mask.float().cpu().numpy()))
            clips.append(Clip.from_array(mended, fps, "retake"))
        before, *after = reviews = review_all(clips, as_reward_model(reward_model))
        why_not = (
            objection(clips[0], before.score, clips[1], after[0].score, min_gain) if after else "the mask is empty"
        )
        result, note, improved = original, f"The original stays: {why_not}.", not why_not
        if improved:
            result = mended if isinstance(original, torch.Tensor) else as_video(mended, fps, audio, like=original)
            note = f"The retake is used. It changes the reward by {after[0].score.reward - before.score.reward:+.2f}."
        rows = [viewer_row(each) for each in (reviews[::-1] if improved else reviews)]
        ui = {"vigor_scores": rows, "vigor_text": [note]}
        return io.NodeOutput(result, improved, reviews[improved].score, ui=ui)
