"""VIGOR/curating: choose the videos to keep."""

from typing import Any

from ..vigor_core.curation.selection import CUTS, VERDICTS, Selection, selection_summary
from ..vigor_core.geometry.moves import CAMERA_MOVES
from ..vigor_core.preference.winners import winners_of
from ..vigor_core.reward.models import as_reward_model
from .candidates import StoreWire, store_input
from .host import api
from .host.api import ExecutionBlocker, io
from .host.progress import progress_bar
from .host.video_types import video_from_clip
from .host.videos import as_clips
from .inputs import mask_input, reward_input, same_clip_type, single_value
from .panels import viewer_row
from .viewer.scoring import review_all

CATEGORY = "VIGOR/curating"
_ANY = "any"
_VERDICT_TOOLTIPS = {
    "consistent": "Keep videos whose set is as rigid as in camera footage.",
    "flawed": "Keep videos with a slight fault, a jump cut or a freeze. Most generated videos with a moving camera are "
    "at least this.",
    "broken": "Keep videos whose set bends, melts or cuts to another scene.",
    "unknown": "Keep videos in which too little of the set could be judged, such as close-ups.",
}


def _or_nothing(items: list[Any]) -> Any:
    """ComfyUI fails on an empty list. With a blocker, the nodes after this output do not run."""
    return items or ExecutionBlocker(None)


class FilterClips(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        kind = same_clip_type()
        return io.Schema(
            node_id="VigorFilterClips",
            display_name="Filter Videos",
            category=CATEGORY,
            search_aliases=["curate", "select", "dataset"],
            description="Scores a list of videos, and passes on those that meet every condition. Files are scored "
            "only once, so trying other conditions is quick.",
            inputs=[
                io.MatchType.Input(
                    "clips", kind, display_name="videos", tooltip="A list of videos, from Load Videos or Split at Cuts."
                ),
                *(
                    io.Boolean.Input(
                        verdict,
                        default=verdict == "consistent",
                        label_on="keep",
                        label_off="leave out",
                        tooltip=_VERDICT_TOOLTIPS[verdict],
                    )
                    for verdict in VERDICTS
                ),
                io.Boolean.Input(
                    "stills",
                    default=False,
                    label_on="keep",
                    label_off="leave out",
                    tooltip="Keep videos that show no more than one picture would: frozen, slid or zoomed.",
                ),
                io.Float.Input(
                    "min_consistency",
                    default=0.0,
                    min=0.0,
                    max=1.0,
                    step=0.01,
                    tooltip="Keep only videos with at least this consistency. With flawed kept, 0.7 lets only a "
                    "slight drift through. Above 0 it also leaves out the unknown ones.",
                ),
                io.Combo.Input("move", [_ANY, *CAMERA_MOVES], tooltip="Keep only videos with this camera move."),
                io.Combo.Input("cuts", list(CUTS), tooltip="Keep only videos without a cut, or only those with one."),
                io.Int.Input(
                    "min_frames",
                    default=0,
                    min=0,
                    max=36_000,
                    tooltip="Keep only videos with at least this many frames, such as the length that you train on.",
                ),
                reward_input(),
                mask_input(),
            ],
            outputs=[
                io.MatchType.Output(
                    kind,
                    "kept",
                    is_output_list=True,
                    tooltip="The videos that meet every condition, unchanged. If there are none, the nodes after this "
                    "output do not run.",
                ),
                io.MatchType.Output(kind, "left_out", is_output_list=True, tooltip="The others that can be read."),
                api.Score.Output(
                    "scores",
                    is_output_list=True,
                    tooltip="The score of every video that came in, kept or not, for Save Scores.",
                ),
            ],
            is_input_list=True,
            is_output_node=True,
        )

    @classmethod
    def execute(cls, clips: list[Any], mask: list[Any] | None = None, **lists: list[Any]) -> Any:
        inputs = {name: single_value(values, name) for name, values in lists.items()}
        selection = Selection(
            verdicts=tuple(verdict for verdict in VERDICTS if inputs[verdict]),
            moves=() if inputs["move"] == _ANY else (inputs["move"],),
            **{name: inputs[name] for name in ("min_consistency", "cuts", "min_frames", "stills")},
        )
        reviews = review_all(
            as_clips(clips, mask), as_reward_model(inputs.get("reward_model")), selection.rejection_reason
        )
        rejections = [selection.rejection_reason(review.score) for review in reviews]
        kept = [clip for clip, rejection in zip(clips, rejections, strict=True) if not rejection]
        others = [
            clip for clip, rejection in zip(clips, rejections, strict=True) if rejection not in ("", "unreadable")
        ]
        rows = [{**viewer_row(review), "rejection": each} for review, each in zip(reviews, rejections, strict=True)]
        rows.sort(key=lambda row: bool(row["rejection"]))
        ui = {"vigor_scores": rows, "vigor_text": [selection_summary(rejections)]}
        return io.NodeOutput(_or_nothing(kept), _or_nothing(others), [review.score for review in reviews], ui=ui)


class StoreWinners(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorStoreWinners",
            display_name="Store Winners",
            category=CATEGORY,
            description="Gives the best video of each prompt in a store. Export Videos writes each with its prompt as "
            "its caption.",
            inputs=[
                store_input(),
                io.String.Input(
                    "score",
                    default="",
                    tooltip="The name of the score to go by, if the store has several. You can usually leave it empty.",
                ),
            ],
            outputs=[
                io.Video.Output(
                    "videos",
                    is_output_list=True,
                    tooltip="One for each prompt. A still picture, or a broken or unknown video, never wins.",
                ),
                io.String.Output("prompts", is_output_list=True, tooltip="Their prompts, in the same order."),
            ],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(cls, store: StoreWire, score: str) -> Any:
        winners = winners_of(store.store, score.strip() or store.score, progress_bar())
        videos, prompts = list(map(video_from_clip, winners.clips)), [clip.caption for clip in winners.clips]
        return io.NodeOutput(_or_nothing(videos), _or_nothing(prompts), ui={"vigor_text": [winners.summary()]})
