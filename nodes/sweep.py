"""Search Sweep: the paper's Fig. 4."""

from dataclasses import replace
from typing import Any

import torch

from ..vigor_core.evaluation.sets import set_of_origin
from ..vigor_core.reward.models import as_reward_model
from ..vigor_core.search import methods as causal_methods
from ..vigor_core.search import steps
from ..vigor_core.search.budgets import SweepPoint, plans
from ..vigor_core.search.drafts.scoring import DraftScorer
from ..vigor_core.search.drafts.search import search_drafts, start_drafts
from ..vigor_core.search.scoring import WindowScorer
from ..vigor_core.search.sweep import sweep
from ..vigor_core.store.entries import Generated, Origin, Prompt
from ..vigor_core.util.errors import VigorError
from .candidates import StoreWire, store_input
from .evaluation import CATEGORY
from .host import api
from .host.api import io
from .host.causal_wan import CausalWan, block_size_of, is_causal
from .host.draft_generator import StockGenerator
from .host.generation import SamplerInputs, generated
from .host.progress import progress_bar, time_left
from .host.provenance import origin_of, recipe_of, second_expert_recipe, stored_origin
from .host.sampling import HALFWAY
from .host.search_cache import CACHE
from .host.videos import as_video
from .host.wan_generator import WanGenerator
from .inputs import fixed_seed_input, fps_input, reward_input, second_expert_inputs
from .search.inputs import block_size_input, generator_inputs, window_input, window_problem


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
                io.Model.Input(
                    "model",
                    tooltip="The video model, after any LoRA loaders: Causal-Forcing, Wan or LTX-Video.",
                ),
                io.Clip.Input("clip", tooltip="The video model's text encoder (CLIP)."),
                *generator_inputs(),
                reward_input(),
                io.String.Input(
                    "methods",
                    default="sos, sop, beam",
                    tooltip="The methods to test, separated by commas. sos, Search on Start: the best whole video. "
                    "sop, Search on Path: the best of each block of frames. beam: like sop, with several "
                    "videos in the running. A model that is not causal takes only sos and drafts, for Search Drafts.",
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
                io.Sampler.Input(
                    "sampler",
                    optional=True,
                    tooltip="For a model that is not causal: the sampler, from KSamplerSelect.",
                ),
                io.Conditioning.Input(
                    "negative", optional=True, tooltip="For a model that is not causal: the encoded negative prompt."
                ),
                io.Float.Input(
                    "cfg",
                    default=1.0,
                    min=0.0,
                    max=100.0,
                    step=0.1,
                    optional=True,
                    tooltip="For a model that is not causal: how strongly the prompt is followed, as in KSampler.",
                ),
                *second_expert_inputs(),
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
    def validate_inputs(cls, window: int | None) -> bool | str:
        return window_problem(window) or True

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
        sampler: Any = None,
        negative: Any = None,
        cfg: float = 1.0,
        low_noise_model: Any = None,
        switch_step: int = HALFWAY,
    ) -> Any:
        scorer, causal = WindowScorer(as_reward_model(reward_model), window), is_causal(model)
        chosen, searching = plans(methods, budgets, causal), progress_bar()
        if causal and low_noise_model is not None:
            raise VigorError("A causal model has no second expert. Disconnect low_noise_model.")
        if not causal and (sampler is None or (negative is None and cfg != 1)):
            raise VigorError("This model is not causal. Connect a sampler, and a negative prompt unless cfg is 1.")

        def search_blocks(plan: SweepPoint, prompt: Prompt, seed: int) -> Generated:
            shot = SamplerInputs.of(prompt, model, clip, vae, None, latent)
            wan = CausalWan.of(shot.model, shot.positive, sigmas, first_sigmas, shot.latent, block_size)
            beam = steps.start(generator := WanGenerator(wan, vae, scoring_vae or vae), seed)
            if plan.method in causal_methods.METHODS:
                beam = causal_methods.search(beam, scorer, plan.method, plan.paths, plan.children, progress=searching)
            samples, images = generator.result(steps.finish(beam, searching).paths[0])
            return generated(as_video(images, fps), model, {"samples": samples}, shot.positive)

        def search_steps(plan: SweepPoint, prompt: Prompt, seed: int) -> Generated:
            shot = SamplerInputs.of(prompt, model, clip, vae, negative, latent)
            sampling = shot.sampling(cfg, sampler, sigmas, low_noise_model, switch_step)
            drafts = plan.for_drafts(sampling.steps, sampling.switch)
            generator, judge = StockGenerator(sampling, drafts, vae, scoring_vae), DraftScorer(scorer.model, fps)
            search_drafts(start_drafts(generator, drafts, seed), drafts, judge, progress=searching)
            assert judge.best is not None
            return generated(as_video(judge.best.images, fps), model, generator.latent(judge.best.path), shot.positive)

        def origin(plan: SweepPoint, details: dict[str, Any]) -> Origin:
            # Without a search the reward steers nothing, so that video is kept when the reward changes.
            steering = scorer.model.fingerprint, window, recipe_of(cls.hidden, model, ["scoring_vae"])
            wires = ["model", "clip", "vae", "sigmas", "latent", "first_sigmas"]
            settings = [block_size_of(model, block_size), float(fps), plan.label, *(steering if plan.method else ())]
            if not causal:
                wires += ["sampler", "negative"]
                settings += [float(cfg), *second_expert_recipe(cls.hidden, low_noise_model, switch_step)]
            recipe = recipe_of(cls.hidden, model, wires, *settings)
            return stored_origin(store.store, model, origin_of(model, plan.label, recipe, **details))

        search = search_blocks if causal else search_steps
        with CACHE.cleared_on_failure():
            done = list(sweep(store.store, prompts, chosen, first_seed, scorer.model, origin, search, time_left()))
        sets = [
            replace(set_of_origin(store.store, prompts, [first_seed], each), name=plan.label, series=plan.method or "")
            for plan, each, _ in done
        ]
        lines = [
            f"{plan.label}: {tally}" + ("" if plan == plan.simplest else f" It is the same search as {each.label}.")
            for plan, each, tally in done
        ]
        return io.NodeOutput(sets, ui={"vigor_text": lines})
