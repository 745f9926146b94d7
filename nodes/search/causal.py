"""Search a causal generator's seeds, in steps that pass a beam."""

from functools import partial
from typing import Any

import torch

from ...vigor_core.reward.models import as_reward_model
from ...vigor_core.search import steps
from ...vigor_core.search.beam import Beam
from ...vigor_core.search.methods import METHODS
from ...vigor_core.search.report import read_seed_path, report, seed_path_text
from ...vigor_core.search.scoring import WindowScorer
from ..host import api
from ..host.api import io
from ..host.causal_wan import CausalWan
from ..host.progress import progress_bar
from ..host.search_cache import CACHE
from ..host.seeds import seed_path_to_replay
from ..host.video_types import SearchedVideo
from ..host.wan_generator import WanGenerator
from ..inputs import fps_input, replay_input, reward_input, seed_input
from . import CATEGORY
from .chain import SHOW_PREVIEWS, STEPS, StepContext, rehearse
from .inputs import block_size_input, count_input, generator_inputs, window_input, window_problem
from .panel import block_note, tree_panel, tree_watcher
from .shown import ShownPreviews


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
        hidden=[io.Hidden.unique_id, io.Hidden.dynprompt, io.Hidden.extra_pnginfo],
        **options,
    )


def _stepped(node: Any, beam: Beam, **inputs: Any) -> Any:
    """Run a node's step, after a rehearsal of it and of all that follow. A replay passes through."""
    kind, hidden = node.define_schema().node_id, node.hidden
    shows_tree = kind in SHOW_PREVIEWS
    if beam.replay:
        note = "This is a replay of a seed path, so nothing is searched."
        return io.NodeOutput(beam, ui={"vigor_tree": [tree_panel(beam, note)]} if shows_tree else None)
    model = as_reward_model(inputs.pop("reward_model", None))
    rehearse(hidden, beam, inputs)
    with CACHE.cleared_on_failure():
        context = StepContext(partial(WindowScorer, model), progress_bar(), tree_watcher(beam) if shows_tree else None)
        beam = STEPS[kind](beam, context, **inputs)
    if not shows_tree:
        return io.NodeOutput(beam)
    ShownPreviews(hidden, hidden.unique_id).add(beam)
    return io.NodeOutput(beam, ui={"vigor_tree": [tree_panel(beam, block_note(beam))]})


class _Step(io.ComfyNode):
    @classmethod
    def execute(cls, beam: Beam, **inputs: Any) -> Any:
        return _stepped(cls, beam, **inputs)


class _ScoringStep(_Step):
    @classmethod
    def validate_inputs(cls, window: int | None) -> bool | str:
        return window_problem(window) or True


class Start(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorSearchStart",
            display_name="Search: Start",
            category=CATEGORY,
            description="Starts a search, in place of the sampler. It needs a causal Wan model such as "
            "Causal-Forcing, which generates a few frames (a block) at a time. For Wan 2.2 or LTX, use "
            "Search Drafts.",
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
                    "The search's seed. The video that the ordinary sampler makes with this seed is among the tries. "
                    "Keep it fixed while you pick from previews.",
                    changes=False,
                ),
                count_input(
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
                    "report of Search: Finish here.",
                ),
                replay_input(),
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
        replay: Any = None,
    ) -> Any:
        wan = CausalWan.of(model, positive, sigmas, first_sigmas, latent, block_size)
        generator = WanGenerator(wan, vae, scoring_vae or vae)
        return io.NodeOutput(
            steps.start(generator, seed, roots, read_seed_path(seed_path_to_replay(seed_path, replay)))
        )


class Branch(_Step):
    @classmethod
    def define_schema(cls) -> Any:
        return _step_schema(
            "Branch",
            "Generates several ways to continue each unfinished video (path). Follow it with Search: "
            "Score and Search: Keep.",
            count_input(
                "children",
                4,
                "How many continuations to try for each path. More give a better choice, but take longer.",
            ),
            count_input(
                "blocks",
                1,
                "How many blocks of frames each continuation adds. Lower it to choose more often. 0 goes to "
                "the end of the video.",
                least=0,
                most=256,
            ),
        )


class Score(_ScoringStep):
    @classmethod
    def define_schema(cls) -> Any:
        description = "Scores the newest frames of each unfinished video (path), and shows previews to pick from."
        return _step_schema("Score", description, reward_input(), window_input(), is_output_node=True)


class Keep(_Step):
    @classmethod
    def define_schema(cls) -> Any:
        return _step_schema(
            "Keep",
            "Keeps only the best unfinished videos (paths), or the one that you pick.",
            count_input(
                "paths",
                1,
                "How many paths to keep, by their reward so far. Raise it to keep more options open, which "
                "makes the next round slower.",
            ),
            count_input(
                "pick",
                0,
                "To choose by eye, enter the number under a preview in Search: Score. Only that path is "
                "kept. 0 lets the reward choose.",
                0,
                steps.MOST_CANDIDATES,
            ),
        )


class Rewind(_Step):
    @classmethod
    def define_schema(cls) -> Any:
        return _step_schema(
            "Rewind",
            "Goes back to an earlier point in the video, to try again from there with new seeds.",
            count_input(
                "keep_blocks",
                0,
                "How many blocks to keep from the start of the video. Everything after them is generated "
                "again. The blocks are numbered under the search tree.",
                least=0,
                most=256,
            ),
            count_input("attempt", 1, "Change it for another try: each number gives different seeds.", most=1_000_000),
        )


class Search(_ScoringStep):
    @classmethod
    def define_schema(cls) -> Any:
        return _step_schema(
            "",
            "Builds a video a few frames (a block) at a time, trying several versions and keeping the "
            "best. It needs a causal model: for Wan 2.2 or LTX, use Search Drafts.",
            reward_input(),
            io.Combo.Input(
                "method",
                list(METHODS),
                tooltip="sop, Search on Path: tries several versions of each block and goes on from the best. "
                "sos, Search on Start: makes several whole videos and keeps the best. beam, beam search: "
                "like sop, but keeps several videos in the running.",
            ),
            count_input(
                "paths",
                4,
                "For sos, how many whole videos to make; for beam, how many to keep in the running. More give "
                "a better choice, but take longer. sop ignores it.",
            ),
            count_input(
                "children",
                4,
                "How many versions of each block to try, for each video in the running. With sop, 4 takes "
                "about four times as long as one plain video. sos ignores it.",
            ),
            count_input(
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
                tooltip="Saves time: once a version of a block reaches this reward (for beam, as many as it keeps), "
                "the remaining tries are skipped. A lower value stops sooner, but 0 turns it off.",
            ),
            has_intermediate_output=True,
        )


class Finish(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return _step_schema(
            "Finish",
            "Ends the search and outputs the best video. Any blocks that the search did not reach are generated first.",
            fps_input("The frame rate of the video output. Set it to your model's own rate.", optional=True),
            outputs=[
                io.Latent.Output("latent", tooltip="The best video's latent, as an ordinary sampler gives it."),
                io.Image.Output("images", tooltip="The best video's frames, decoded with the full VAE."),
                io.String.Output(
                    "report",
                    tooltip="The reward and each block's seed, as JSON text. Paste it into seed_path on Search: "
                    "Start to remake this video.",
                ),
                io.Video.Output(
                    "video",
                    tooltip="The same frames as a video. Save Video stores its seeds in the file, for a replay.",
                ),
            ],
        )

    @classmethod
    def execute(cls, beam: Any, fps: float = 16.0) -> Any:
        with CACHE.cleared_on_failure():
            beam = steps.finish(beam, progress_bar())
            latent, images = beam.generator.result(beam.paths[0])
        video = SearchedVideo(images, fps, seed_path_text(beam.paths[0].seeds))
        return io.NodeOutput({"samples": latent}, images, report(beam), video)
