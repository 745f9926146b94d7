"""VIGOR/search: search a causal generator's seeds, in steps that pass a beam."""

from typing import Any

import torch

from ..vigor_core.reward.models import as_reward_model
from ..vigor_core.search import steps
from ..vigor_core.search.beam import Beam
from ..vigor_core.search.report import read_seed_path, report
from ..vigor_core.search.scoring import DEFAULT_WINDOW, Scorer
from .host import api
from .host.api import io
from .host.causal_wan import CausalWan
from .host.progress import progress_bar, tell_panel
from .host.search_cache import CACHE
from .host.wan_generator import WanGenerator
from .inputs import reward_input, seed_input
from .panels import tree_node, tree_panel

CATEGORY = "VIGOR/search"


def _step_schema(name: str, description: str, *inputs: Any, outputs: list[Any] | None = None, **options: Any) -> Any:
    """A node that takes a beam and, unless it says otherwise, gives one."""
    return io.Schema(
        node_id=f"VigorSearch{name}",
        display_name=f"Search: {name}" if name else "Search",
        category=CATEGORY,
        description=description,
        inputs=[
            api.Beam.Input(
                "beam",
                tooltip="The search so far: the unfinished videos (paths) that are still in the running. "
                "Connect Search: Start or any later search node.",
            ),
            *inputs,
        ],
        outputs=outputs
        or [api.Beam.Output("beam", tooltip="The search so far, for the next search node or Search: Finish.")],
        **options,
    )


def _count(name: str, default: int, tooltip: str, least: int = 1, most: int = 64) -> Any:
    return io.Int.Input(name, default=default, min=least, max=most, tooltip=tooltip)


def generator_inputs() -> list[Any]:
    return [
        io.Vae.Input("vae", tooltip="The Wan 2.1 VAE. It decodes the final video."),
        io.Sigmas.Input(
            "sigmas",
            tooltip="The denoising steps for each block of frames. Use BasicScheduler with simple and 4 steps.",
        ),
        io.Latent.Input(
            "latent",
            tooltip="Sets the video's size and length. Connect EmptyARVideoLatent, or ARVideoI2V for a start image.",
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
    return _count(
        "block_size",
        1,
        "How many latent frames the model generates at a time (one block). It must match the model: 1 for "
        "frame-wise, 3 for chunk-wise.",
    )


def window_input() -> Any:
    tooltip = (
        "How many of the newest latent frames (4 video frames each) are judged together. Raise it to judge over a "
        "longer time, which is slower. 0 judges the whole video so far."
    )
    return _count("window", DEFAULT_WINDOW, tooltip, least=0, most=30)


def _watcher(beam: Beam) -> steps.Watcher:
    """Draws the tree in the node's panel as it grows."""
    tell_panel({"vigor_tree": [tree_panel(beam)], "vigor_candidates": []})
    return lambda candidate: tell_panel({"vigor_candidates": [tree_node(candidate)]}, append=True)


def _with_tree(beam: Beam, *outputs: Any) -> Any:
    return io.NodeOutput(*(outputs or [beam]), ui={"vigor_tree": [tree_panel(beam)]})


class Start(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorSearchStart",
            display_name="Search: Start",
            category=CATEGORY,
            description="Starts a search, in place of the sampler. It needs a causal Wan model such as "
            "Causal-Forcing, which generates a few frames (a block) at a time. For Wan 2.2 or LTX, use "
            "Keep Best or Rank Videos.",
            search_aliases=["causal forcing", "test-time scaling"],
            inputs=[
                io.Model.Input(
                    "model",
                    tooltip="A causal Wan model such as Causal-Forcing, after any LoRA loaders. For a start "
                    "image, connect the model output of ARVideoI2V.",
                ),
                io.Conditioning.Input("positive", tooltip="The encoded prompt. Causal models use no negative prompt."),
                *generator_inputs(),
                seed_input(
                    "The search's seed. The video that the ordinary sampler makes with this seed is among the tries."
                ),
                _count(
                    "roots",
                    1,
                    "How many separate versions of the video (paths) to start with. 1 is usually enough, "
                    "since Search and Search: Branch add more.",
                ),
                block_size_input(),
                io.String.Input(
                    "seed_path",
                    default="",
                    tooltip="Leave it empty to search. To remake an earlier result without searching, paste the "
                    "report of Search: Finish here, and connect this node straight to Search: Finish.",
                ),
            ],
            outputs=[api.Beam.Output("beam", tooltip="The new search, for Search, Search: Branch or Search: Finish.")],
        )

    @classmethod
    def execute(
        cls,
        model: Any,
        positive: Any,
        vae: Any,
        sigmas: torch.Tensor,
        latent: Any,
        seed: int,
        roots: int,
        block_size: int,
        seed_path: str,
        scoring_vae: Any = None,
        first_sigmas: torch.Tensor | None = None,
    ) -> Any:
        wan = CausalWan.of(model, positive, sigmas, first_sigmas, latent, block_size)
        return io.NodeOutput(
            steps.start(WanGenerator(wan, vae, scoring_vae or vae), seed, roots, read_seed_path(seed_path))
        )


class Branch(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return _step_schema(
            "Branch",
            "Generates several ways to continue each unfinished video (path). Follow it with Search: "
            "Score and Search: Keep.",
            _count(
                "children",
                4,
                "How many continuations to try for each path. More give a better choice, but take longer.",
            ),
            _count(
                "blocks",
                1,
                "How many blocks of frames each continuation adds. Lower it to choose more often. 0 goes to "
                "the end of the video.",
                least=0,
                most=256,
            ),
        )

    @classmethod
    def execute(cls, beam: Beam, children: int, blocks: int) -> Any:
        with CACHE.cleared_on_failure():
            return io.NodeOutput(steps.branch(beam, children, blocks, progress_bar()))


class Score(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        description = "Scores the newest frames of each unfinished video (path), and shows previews to pick from."
        return _step_schema("Score", description, reward_input(), window_input(), is_output_node=True)

    @classmethod
    def execute(cls, beam: Beam, window: int, reward_model: Any = None) -> Any:
        scorer = Scorer(as_reward_model(reward_model), window)
        with CACHE.cleared_on_failure():
            return _with_tree(steps.score(beam, scorer, progress_bar(), _watcher(beam)))


class Keep(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return _step_schema(
            "Keep",
            "Keeps only the best unfinished videos (paths), or the one that you pick.",
            _count(
                "paths",
                1,
                "How many paths to keep, by their reward so far. Raise it to keep more options open, which "
                "makes the next round slower.",
            ),
            _count(
                "pick",
                0,
                "To choose by eye, enter the number under a preview in Search: Score. Only that path is "
                "kept. 0 lets the reward choose.",
                0,
                steps.MOST_CANDIDATES,
            ),
        )

    @classmethod
    def execute(cls, beam: Beam, paths: int, pick: int) -> Any:
        return io.NodeOutput(steps.pick(beam, pick - 1) if pick else steps.keep(beam, paths))


class Rewind(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return _step_schema(
            "Rewind",
            "Goes back to an earlier point in the video, to try again from there with new seeds.",
            _count(
                "keep_blocks",
                0,
                "How many blocks to keep from the start of the video. Everything after them is generated "
                "again. The blocks are numbered under the search tree.",
                least=0,
                most=256,
            ),
            _count("attempt", 1, "Change it for another try: each number gives different seeds.", most=1_000_000),
        )

    @classmethod
    def execute(cls, beam: Beam, keep_blocks: int, attempt: int) -> Any:
        return io.NodeOutput(steps.rewind(beam, keep_blocks, attempt))


class Search(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return _step_schema(
            "",
            "Builds a video a few frames (a block) at a time, trying several versions and keeping the "
            "best. It needs a causal model: for Wan 2.2 or LTX, use Keep Best or Rank Videos.",
            reward_input(),
            io.Combo.Input(
                "method",
                list(steps.METHODS),
                tooltip="sop, Search on Path: tries several versions of each block and goes on from the best. "
                "sos, Search on Start: makes several whole videos and keeps the best. beam, beam search: "
                "like sop, but keeps several videos in the running.",
            ),
            _count(
                "paths",
                4,
                "For sos, how many whole videos to make; for beam, how many to keep in the running. More give "
                "a better choice, but take longer. sop ignores it.",
            ),
            _count(
                "children",
                4,
                "How many versions of each block to try, for each video in the running. With sop, 4 takes "
                "about four times as long as one plain video. sos ignores it.",
            ),
            _count(
                "blocks",
                0,
                "How many blocks to search; 0 goes to the end of the video. Set a number to search only that "
                "far and save time. Search: Finish generates the rest.",
                least=0,
                most=256,
            ),
            window_input(),
            io.Float.Input(
                "good_enough",
                default=0.0,
                min=0.0,
                max=1.0,
                step=0.01,
                tooltip="Saves time: once a version of a block reaches this reward, the remaining tries are "
                "skipped. A lower value stops sooner, but 0 turns it off.",
            ),
            has_intermediate_output=True,
        )

    @classmethod
    def execute(
        cls,
        beam: Beam,
        method: steps.Method,
        paths: int,
        children: int,
        blocks: int,
        window: int,
        good_enough: float,
        reward_model: Any = None,
    ) -> Any:
        scorer, watch = Scorer(as_reward_model(reward_model), window), _watcher(beam)
        with CACHE.cleared_on_failure():
            return _with_tree(
                steps.search(beam, scorer, method, paths, children, blocks, good_enough or None, progress_bar(), watch)
            )


class Finish(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return _step_schema(
            "Finish",
            "Ends the search and outputs the best video. Any blocks that the search did not reach are generated first.",
            outputs=[
                io.Latent.Output("latent", tooltip="The best video's latent, as an ordinary sampler gives it."),
                io.Image.Output("images", tooltip="The best video's frames, decoded with the full VAE."),
                io.String.Output(
                    "report",
                    tooltip="The reward and each block's seed, as JSON text. Paste it into seed_path on Search: "
                    "Start to remake this video.",
                ),
            ],
        )

    @classmethod
    def execute(cls, beam: Any) -> Any:
        with CACHE.cleared_on_failure():
            beam = steps.finish(beam, progress_bar())
            latent, images = beam.generator.result(beam.paths[0].tip)
        return io.NodeOutput({"samples": latent}, images, report(beam))
