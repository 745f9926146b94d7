"""Search Sweep: the paper's Fig. 4."""

from collections.abc import Callable
from typing import Any

import torch

from ..vigor_core.evaluation.sets import set_of_origin
from ..vigor_core.reward.models import as_reward_model
from ..vigor_core.search.budgets import Plan, plans
from ..vigor_core.search.generator import Block
from ..vigor_core.search.scoring import Scorer
from ..vigor_core.search.sweep import sweep
from ..vigor_core.store.entries import Generated, Origin, Prompt
from .candidates import StoreWire, store_input
from .evaluation import CATEGORY
from .host import api
from .host.api import io
from .host.causal_wan import CausalWan
from .host.generation import SamplerInputs, generated
from .host.progress import progress_bar, time_left
from .host.provenance import origin_of, recipe_of, stored_origin
from .host.search_cache import CACHE
from .host.videos import as_video
from .host.wan_generator import WanGenerator
from .inputs import fixed_seed_input, fps_input, reward_input
from .search import block_size_input, generator_inputs, window_input


class SearchSweep(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorSearchSweep",
            display_name="Search Sweep",
            category=CATEGORY,
            description="Tests which search method is worth its time: runs each method at each budget on every "
            "prompt, and stores and times the videos. If you cancel, the next run makes only what is "
            "missing.",
            inputs=[
                store_input(),
                api.Prompts.Input(
                    "prompts",
                    tooltip="The prompts to test, from Load Prompts or Compose Prompts. Start with two, since each is "
                    "searched many times.",
                ),
                io.Model.Input("model", tooltip="A causal Wan model such as Causal-Forcing, after any LoRA loaders."),
                io.Clip.Input("clip", tooltip="The video model's text encoder (CLIP)."),
                *generator_inputs(),
                reward_input(),
                io.String.Input(
                    "methods",
                    default="sos, sop, beam",
                    tooltip="The methods to test, separated by commas. sos, Search on Start: the best whole video. "
                    "sop, Search on Path: the best of each block of frames. beam: like sop, with several "
                    "videos in the running.",
                ),
                io.String.Input(
                    "budgets",
                    default="1, 4, 9, 16",
                    tooltip="How many tries each block of frames gets, as numbers separated by commas. A budget "
                    "of 4 costs about as much as four plain videos, so start small.",
                ),
                fixed_seed_input(),
                block_size_input(),
                window_input(),
                fps_input("The frame rate of the stored videos. Set it to your model's own rate."),
            ],
            outputs=[
                api.ClipSet.Output(
                    "sets",
                    is_output_list=True,
                    tooltip="One group of videos for each method and budget. Connect it to Evaluate, which plots them.",
                )
            ],
            hidden=[io.Hidden.unique_id, io.Hidden.dynprompt],
            is_output_node=True,
        )

    @classmethod
    def execute(
        cls,
        store: StoreWire,
        prompts: tuple[Prompt, ...],
        model: Any,
        clip: Any,
        vae: Any,
        sigmas: torch.Tensor,
        latent: Any,
        methods: str,
        budgets: str,
        first_seed: int,
        block_size: int,
        window: int,
        fps: float,
        scoring_vae: Any = None,
        first_sigmas: torch.Tensor | None = None,
        reward_model: Any = None,
    ) -> Any:
        def prepare(prompt: Prompt) -> tuple[WanGenerator, Callable[[Block], Generated]]:
            shot = SamplerInputs.of(prompt, model, clip, vae, None, latent)
            wan = CausalWan.of(shot.model, shot.positive, sigmas, first_sigmas, shot.latent, block_size)
            generator = WanGenerator(wan, vae, scoring_vae or vae)

            def decode(tip: Block) -> Generated:
                samples, images = generator.result(tip)
                return generated(as_video(images, fps), model, {"samples": samples}, shot.positive)

            return generator, decode

        def origin(plan: Plan, details: dict[str, Any]) -> Origin:
            # Without a search the reward steers nothing, so that video is kept when the reward changes.
            steering = scorer.model.fingerprint, window, recipe_of(cls.hidden, model, ["scoring_vae"])
            wires = "model", "clip", "vae", "sigmas", "latent", "first_sigmas"
            settings = block_size, float(fps), plan.label, *(steering if plan.method else ())
            recipe = recipe_of(cls.hidden, model, wires, *settings)
            return stored_origin(store.store, model, origin_of(model, plan.label, recipe, **details))

        scorer, bars = Scorer(as_reward_model(reward_model), window), (time_left(), progress_bar())
        with CACHE.cleared_on_failure():
            done = list(
                sweep(store.store, prompts, plans(methods, budgets), first_seed, scorer, origin, prepare, *bars)
            )
        sets = [set_of_origin(store.store, prompts, [first_seed], each) for each, _ in done]
        return io.NodeOutput(sets, ui={"vigor_text": [f"{each.label}: {tally}" for each, tally in done]})
