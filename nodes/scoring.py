"""VIGOR/scoring: score clips, and choose among them."""

from itertools import groupby
from operator import itemgetter
from typing import Any

from ..vigor_core.reward.models import as_reward_model
from ..vigor_core.reward.passing import GOOD_ENOUGH, passes
from ..vigor_core.reward.score import doubt, ranking
from ..vigor_core.util.errors import VigorError
from ..vigor_core.util.seeds import candidate_seeds
from .host import api
from .host.api import io
from .host.videos import as_clips
from .inputs import (
    check_one_each,
    clip_input,
    good_enough_input,
    mask_input,
    reward_input,
    same_clip_type,
    score_outputs,
    score_values,
    seed_input,
    verdict_outputs,
)
from .panels import viewer_row
from .viewer.scoring import review_all

CATEGORY = "VIGOR/scoring"


class ScoreClip(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorScoreClip",
            display_name="Score Video",
            category=CATEGORY,
            search_aliases=["score clip"],
            description="Checks whether a video's set (the walls, floor and landscape that should stand still) holds "
            "its shape, and shows when and where it breaks.",
            inputs=[clip_input(), reward_input(), mask_input(), good_enough_input()],
            outputs=[*score_outputs(is_output_list=True), *verdict_outputs("The video's", is_output_list=True)],
            is_input_list=True,  # ComfyUI would stop a whole list at its first broken file.
            is_output_node=True,
        )

    @classmethod
    def execute(
        cls,
        clip: list[Any],
        reward_model: list[Any] | None = None,
        mask: list[Any] | None = None,
        good_enough: list[float] | None = None,
    ) -> Any:
        lists: list[list[Any]] = [clip, reward_model or [None], mask or [None], good_enough or [GOOD_ENOUGH]]
        # As ComfyUI maps a node over lists: a shorter one repeats its last item.
        videos, models, masks, thresholds = (each + each[-1:] * (max(map(len, lists)) - len(each)) for each in lists)
        reviews = [
            review
            for model, run in groupby(zip(models, as_clips(videos, masks), strict=True), itemgetter(0))
            for review in review_all([source for _, source in run], as_reward_model(model))
        ]
        judged = list(zip(reviews, thresholds, strict=True))
        values = [(*score_values(each.score), each.score.label, passes(each.score, least)) for each, least in judged]
        rows = [viewer_row(each, good_enough=least) for each, least in judged]
        return io.NodeOutput(*map(list, zip(*values, strict=True)), ui={"vigor_scores": rows})


class RankClips(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        kind = same_clip_type()
        return io.Schema(
            node_id="VigorRankClips",
            display_name="Rank Videos",
            category=CATEGORY,
            description="Picks the best of several takes from any video model, by how well the set (the walls, floor "
            "and landscape that should stand still) holds its shape. The winner comes out unchanged.",
            search_aliases=["best of n", "rank clips"],
            inputs=[
                io.MatchType.Input(
                    "clips",
                    kind,
                    display_name="videos",
                    tooltip="The takes to compare, as a list: from Load Videos, Create List, or a sampler fed by "
                    "Seed List. An IMAGE batch counts as one video.",
                ),
                reward_input(),
                mask_input(),
                io.Int.Input(
                    "seeds",
                    optional=True,
                    force_input=True,
                    tooltip="The seed of each take, from Seed List. It is shown beside the take, so that you can use "
                    "it again.",
                ),
            ],
            outputs=[
                io.MatchType.Output(kind, "best", tooltip="The best video, unchanged, with its audio and frame rate."),
                io.Int.Output(
                    "order",
                    is_output_list=True,
                    tooltip="The videos' positions in the input list (counting from 0), best first. Connect it to "
                    "Pick By Rank.",
                ),
                api.Score.Output(
                    "scores", is_output_list=True, tooltip="Each video's full result, in the order of the input list."
                ),
                io.Float.Output(
                    "rewards",
                    is_output_list=True,
                    tooltip="Each video's reward from 0 to 1, in the order of the input list. Higher is better, but "
                    "compare only takes of one shot.",
                ),
                io.String.Output("report", tooltip="The ranking as text, with each video's verdict and the reason."),
            ],
            is_input_list=True,
            is_output_node=True,
        )

    @classmethod
    def execute(
        cls,
        clips: list[Any],
        reward_model: list[Any] | None = None,
        mask: list[Any] | None = None,
        seeds: list[int] | None = None,
    ) -> Any:
        models = reward_model or [None]
        if not clips or len(models) > 1:
            raise VigorError(
                f"Rank Videos got {len(clips)} videos and {len(models)} reward models. "
                "It needs a list of videos and one reward model."
            )
        if seeds:
            check_one_each(clips, seeds, "seeds")
        reviews = review_all(as_clips(clips, mask), as_reward_model(models[0]))
        scores = [review.score for review in reviews]
        order = ranking(scores)
        lines = [f"{place}. {reviews[i].clip.name}: {scores[i].summary()}" for place, i in enumerate(order, 1)]
        report = "\n".join(filter(None, [doubt(scores), *lines]))
        rows = [viewer_row(reviews[i], seeds[i] if seeds else None) for i in order]
        ui = {"vigor_scores": rows, "vigor_doubt": [doubt(scores)]}
        return io.NodeOutput(clips[order[0]], order, scores, [score.reward for score in scores], report, ui=ui)


class PickByRank(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        kind = io.MatchType.Template("item")
        return io.Schema(
            node_id="VigorPickByRank",
            display_name="Pick By Rank",
            category=CATEGORY,
            description="Picks what belongs to the best-ranked videos from another list, such as the winner's seed or "
            "latent.",
            inputs=[
                io.MatchType.Input(
                    "items",
                    kind,
                    tooltip="The list to pick from, such as seeds or latents. It needs one item for each ranked "
                    "video, in the same order.",
                ),
                io.Int.Input("order", force_input=True, tooltip="The order output of Rank Videos."),
                io.Int.Input(
                    "top_k",
                    display_name="how many",
                    default=1,
                    min=1,
                    max=4096,
                    tooltip="How many to keep. 1 gives only the winner's item; raise it to get the runners-up too.",
                ),
            ],
            outputs=[
                io.MatchType.Output(
                    kind, "picked", is_output_list=True, tooltip="The items of the best videos, best first."
                )
            ],
            is_input_list=True,
        )

    @classmethod
    def execute(cls, items: list[Any], order: list[int], top_k: list[int]) -> Any:
        if sorted(order) != list(range(len(items))):
            raise VigorError(
                f"Pick By Rank got {len(items)} items, and an order of {len(order)} that does not fit them. "
                "Connect the order of Rank Videos, and a list with one item for each of its videos."
            )
        return io.NodeOutput([items[position] for position in order[: top_k[0]]])


class SeedList(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorSeedList",
            display_name="Seed List",
            category=CATEGORY,
            description="Makes any sampler or subgraph run once for each of several seeds, so that you get several "
            "takes to rank.",
            inputs=[
                seed_input("The seed of the first take. The other seeds are derived from it."),
                io.Int.Input(
                    "count",
                    default=4,
                    min=1,
                    max=256,
                    tooltip="How many takes to generate. More give a better chance of a good one, but all are "
                    "held in memory at once. For more than about eight, use Keep Best.",
                ),
            ],
            outputs=[
                io.Int.Output(
                    "seeds", is_output_list=True, tooltip="The list of seeds. Connect it to a sampler's seed input."
                )
            ],
        )

    @classmethod
    def execute(cls, seed: int, count: int) -> Any:
        return io.NodeOutput(candidate_seeds(seed, count))
