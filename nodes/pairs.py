"""Build Pairs."""

from typing import Any

from ..vigor_core.preference.pairs import Pair, PairRules, Pairs, build_pairs
from ..vigor_core.store.entries import Entry
from ..vigor_core.video.clip import Clip
from .candidates import CATEGORY, StoreWire, store_input
from .host import api
from .host.api import io
from .host.progress import progress_bar
from .panels import viewer_row
from .viewer.reviews import review_from_score

_MOST_SHOWN = 200


def _panel(pairs: Pairs) -> dict[str, Any]:
    ranking = pairs.store.rankings()[pairs.score]

    def side(entry: Entry, name: str, reward: float) -> dict[str, Any]:
        if not entry.video.exists() or (score := entry.score_in(ranking)) is None:
            return {"name": name, "reward": reward, "label": "no video", "words": "The store has only its latent."}
        return viewer_row(review_from_score(Clip(entry.video, name), score, entry.marks_file(ranking)), entry.seed)

    def row(pair: Pair, held_out: bool) -> dict[str, Any]:
        clips = list(map(side, pairs.entries(pair), ("winner", "loser"), (pair.winner_reward, pair.loser_reward)))
        return {"prompt": pairs.store.prompt(pair.prompt).title, "held_out": held_out, "clips": clips}

    listed = [*((pair, False) for pair in pairs.training), *((pair, True) for pair in pairs.held_out)]
    listed.sort(key=lambda item: item[0].loser_reward - item[0].winner_reward)
    # An even sample from the widest gap to the narrowest, since the narrow ones are where a doubt lies.
    return {"summary": pairs.summary(), "pairs": [row(*item) for item in listed[:: len(listed) // _MOST_SHOWN + 1]]}


class BuildPairs(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        def share(name: str, tooltip: str, most: float = 1.0) -> Any:
            return io.Float.Input(name, default=getattr(PairRules, name), min=0.0, max=most, step=0.01, tooltip=tooltip)

        return io.Schema(
            node_id="VigorBuildPairs",
            display_name="Build Pairs",
            category=CATEGORY,
            description="Makes training examples by pairing each prompt's best video (the winner) with its worst (the "
            "loser). Some prompts are held out of training, to test the LoRA on.",
            inputs=[
                store_input(),
                io.String.Input(
                    "score",
                    default="",
                    tooltip="The name of the score to pair by, if the store has several (see Rescore Store). You can "
                    "usually leave it empty.",
                ),
                share(
                    "min_gap",
                    "A prompt is skipped unless its best video beats its worst by this much reward. Raise it "
                    "for fewer, clearer pairs, or lower it if too few are left.",
                ),
                share(
                    "min_winner",
                    "A prompt is skipped if even its best video has a lower reward than this. Raise it to "
                    "train only on better videos, or lower it if too few pairs are left.",
                ),
                share(
                    "held_out",
                    "The share of prompts that is kept out of training, to test the LoRA on: 0.1 is a tenth. "
                    "Raise it for a surer test and fewer training pairs.",
                    0.9,
                ),
                io.Int.Input(
                    "split",
                    display_name="split seed",
                    default=0,
                    min=0,
                    max=2**31,
                    advanced=True,
                    tooltip="The seed that chooses the held-out prompts. Keep it the same for training and for "
                    "comparing.",
                ),
            ],
            outputs=[
                api.Pairs.Output("pairs", tooltip="The winner and loser pairs, for Train SFT or Train DPO."),
                api.Prompts.Output(
                    "held_out_prompts",
                    tooltip="The prompts that training never sees. Give them to Generate Candidates to compare a LoRA "
                    "with its base model.",
                ),
            ],
            is_output_node=True,
        )

    @classmethod
    def execute(
        cls, store: StoreWire, score: str, min_gap: float, min_winner: float, held_out: float, split: int
    ) -> Any:
        rules = PairRules(min_gap, min_winner, held_out, split)
        pairs = build_pairs(store.store, score.strip() or store.score, rules, progress_bar())
        return io.NodeOutput(pairs, pairs.prompts_for_comparison(), ui={"vigor_pairs": [_panel(pairs)]})
