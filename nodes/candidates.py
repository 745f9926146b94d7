"""VIGOR/training: fill and score candidate stores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

from ..vigor_core.evaluation.sets import set_of_origin
from ..vigor_core.reward.models import as_reward_model
from ..vigor_core.store.candidates import CandidateStore
from ..vigor_core.store.decoding import decode_missing
from ..vigor_core.store.entries import Generated, Origin, Prompt
from ..vigor_core.store.filling import fill_store, other_prompts, ranking_for_new_clips, rescore_store
from ..vigor_core.util.errors import ModelError, VigorError
from ..vigor_core.util.files import file_name_for, temp_file
from ..vigor_core.util.packages import check_installed
from ..vigor_core.util.seeds import candidate_seeds
from ..vigor_core.video.start_images import read_start_image
from .host import api
from .host.api import io
from .host.folders import folder_of, scratch_folder
from .host.generation import (
    SamplerInputs,
    generated,
    image_conditioner,
    seed_generator,
    starts_from_an_image,
    takes_start_image_as_channels,
)
from .host.latents import latent_decoder
from .host.loras import Loras
from .host.progress import progress_bar, time_left
from .host.provenance import check_trainable, origin_of, recipe_of, second_expert_recipe, stored_origin
from .host.sampling import HALFWAY
from .host.videos import as_png, as_video
from .inputs import clip_input, fixed_seed_input, fps_input, mask_input, reward_input, second_expert_inputs

CATEGORY = "VIGOR/training"


@dataclass(frozen=True)
class StoreWire:
    store: CandidateStore
    score: str = ""
    """The score that the node before has made."""


def store_input() -> Any:
    return api.Store.Input(
        "store",
        tooltip="The folder of generated videos and their scores. Connect Open Store, or a node that has filled the "
        "store.",
    )


def latents_vae_input() -> Any:
    return io.Vae.Input(
        "vae",
        optional=True,
        tooltip="Only for a store that has latents without videos, such as an import of GB3DV-25k: Wan 2.1's VAE. "
        "The videos that are needed are decoded once, and kept.",
    )


def _store_output() -> Any:
    return api.Store.Output(
        "store", tooltip="The same store. Connect it to Build Pairs, which then uses the scores that this node made."
    )


def _label_input() -> Any:
    return io.String.Input(
        "label",
        default="",
        tooltip='What reports call these videos, such as "base" or "my LoRA". Leave it empty to use the model\'s name.',
    )


class OpenStore(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorOpenStore",
            display_name="Open Store",
            category=CATEGORY,
            description="Opens a store: a folder that keeps generated videos with their latents and scores, for "
            "training or comparing. The folder is created when the first video is added.",
            inputs=[
                io.String.Input(
                    "name",
                    default="candidates",
                    tooltip="The store's folder in output/vigor/stores. Keep the name to add to a store, or type a new "
                    "one to start afresh.",
                )
            ],
            outputs=[
                api.Store.Output(
                    "store",
                    tooltip="For Generate Candidates, Add Candidate, Rescore Store, Build Pairs, Store Sets or Search "
                    "Sweep.",
                )
            ],
        )

    @classmethod
    def fingerprint_inputs(cls, **inputs: Any) -> float:
        """Always run: another process may have added to it. The nodes after it skip what is done."""
        return float("nan")

    @classmethod
    def execute(cls, name: str) -> Any:
        folder = folder_of("output") / "vigor" / "stores" / file_name_for(name.strip())
        return io.NodeOutput(StoreWire(CandidateStore(folder)))


class GenerateCandidates(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorGenerateCandidates",
            display_name="Generate Candidates",
            category=CATEGORY,
            description="Generates several videos for each prompt, and scores and stores each one as it goes. If you "
            "cancel, the next run makes only what is missing.",
            inputs=[
                store_input(),
                api.Prompts.Input(
                    "prompts",
                    tooltip="The prompts to generate: from Load Prompts or Compose Prompts, or the held-out prompts "
                    "of Build Pairs.",
                ),
                io.Model.Input("model", tooltip="The video model to generate with, after any LoRA loaders."),
                io.Clip.Input("clip", tooltip="The video model's text encoder (CLIP)."),
                io.Vae.Input("vae", tooltip="The video model's VAE."),
                io.Conditioning.Input("negative", tooltip="The encoded negative prompt. It is used for every video."),
                io.Latent.Input(
                    "latent",
                    tooltip="An empty video latent with a batch size of 1. It sets the size and length of every video.",
                ),
                io.Sampler.Input(
                    "sampler", tooltip="The sampler, from KSamplerSelect or another node with a SAMPLER output."
                ),
                io.Sigmas.Input(
                    "sigmas", tooltip="The steps and noise schedule, from BasicScheduler or another scheduler node."
                ),
                reward_input(),
                io.Float.Input(
                    "cfg",
                    default=6.0,
                    min=0.0,
                    max=100.0,
                    step=0.1,
                    tooltip="How strongly the prompt is followed, as in KSampler. Use the value that you normally use "
                    "with this model.",
                ),
                io.Int.Input(
                    "seeds",
                    default=4,
                    min=1,
                    max=256,
                    tooltip="How many videos to make for each prompt. More give a clearer best and worst, but take "
                    "longer. You can raise it later.",
                ),
                fixed_seed_input(),
                fps_input("The frame rate of the stored videos. Set it to your model's own rate."),
                _label_input(),
                io.Boolean.Input(
                    "for_training",
                    default=True,
                    tooltip="Check before generating that Train SFT and Train DPO can train this model (Wan 2.1 or "
                    "2.2). Turn it off to rank or compare other models.",
                ),
                *second_expert_inputs(),
                io.ClipVision.Input(
                    "clip_vision",
                    optional=True,
                    tooltip="Only for Wan 2.1 image-to-video, which needs it: Load CLIP Vision, with "
                    "clip_vision_h.safetensors.",
                ),
            ],
            outputs=[
                _store_output(),
                api.ClipSet.Output(
                    "clips",
                    display_name="videos",
                    tooltip="The videos of these prompts and seeds, as one row for Evaluate.",
                ),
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
        negative: Any,
        latent: Any,
        sampler: Any,
        sigmas: torch.Tensor,
        cfg: float,
        seeds: int,
        first_seed: int,
        fps: float,
        label: str,
        for_training: bool,
        reward_model: Any = None,
        low_noise_model: Any = None,
        switch_step: int = HALFWAY,
        clip_vision: Any = None,
    ) -> Any:
        if for_training:
            check_installed("diffusers", "peft", "accelerate")
            try:
                for expert in filter(None, (model, low_noise_model)):
                    check_trainable(expert)
            except ModelError as error:
                raise ModelError(f"{error} To generate with this model all the same, turn for_training off.") from error
        if latent["samples"].shape[0] != 1:
            raise VigorError("The latent holds several videos. Set its batch size to 1, and raise seeds instead.")
        if not prompts:
            raise VigorError(
                "There are no prompts. If they are held-out ones, raise held_out in Build Pairs, and use at least two "
                "different prompts or start images."
            )
        if starts_from_an_image(model, [], latent):
            raise VigorError(
                "The latent holds a start image. Disconnect it there, and give it with the prompts, as Load Start "
                "Images does: the store must know each video's start."
            )
        if any(prompt.image for prompt in prompts):
            image_conditioner(model, clip_vision)
            for image in {prompt.image for prompt in prompts if prompt.image}:
                read_start_image(image)  # One that is damaged must not end the run hours from now.
        if takes_start_image_as_channels(model) and (bare := next((p for p in prompts if not p.image), None)):
            raise VigorError(
                f"This is an image-to-video model, and '{bare.text[:60]}' has no start image. Take the prompts from "
                "Load Start Images, or from a file with an image column."
            )

        def prepare(prompt: Prompt, missing: Sequence[int]) -> Callable[[int], Generated]:
            shot = SamplerInputs.of(prompt, model, clip, vae, negative, latent, clip_vision)
            sampling = shot.sampling(cfg, sampler, sigmas, low_noise_model, switch_step)
            return seed_generator(sampling, missing, partial(shot.decoded, vae=vae, fps=fps))

        wires = ["model", "clip", "vae", "negative", "latent", "sampler", "sigmas"]
        if clip_vision is not None:
            wires.append("clip_vision")
        second = second_expert_recipe(cls.hidden, low_noise_model, switch_step)
        recipe = recipe_of(cls.hidden, model, wires, float(cfg), float(fps), *second)
        loras = Loras.on(cls.hidden, model=model, low_noise_model=low_noise_model)
        details = {"cfg": cfg, "steps": len(sigmas) - 1, **loras.details}
        if low_noise_model is not None:
            details["low_noise_model"] = origin_of(low_noise_model, "").model
        origin = stored_origin(store.store, model, origin_of(model, label, recipe, **details))
        store.store.add_trained_prompts(origin, loras.trained_on(prompts))
        chosen = candidate_seeds(first_seed, seeds)
        progress = time_left()
        tally = fill_store(store.store, prompts, chosen, origin, prepare, as_reward_model(reward_model), progress)
        clips = set_of_origin(store.store, prompts, chosen, origin)
        text = " ".join(filter(None, [str(tally), other_prompts(store.store, prompts)]))
        return io.NodeOutput(StoreWire(store.store, tally.score_name), clips, ui={"vigor_text": [text]})


class AddCandidate(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorAddCandidate",
            display_name="Add Candidate",
            category=CATEGORY,
            description="Scores one video and adds it to a store. Use it for videos from your own workflow, or made "
            "elsewhere.",
            inputs=[
                store_input(),
                clip_input(),
                io.String.Input(
                    "prompt",
                    multiline=True,
                    tooltip="The prompt that this video was made from. Videos with the same prompt are compared with "
                    "each other.",
                ),
                io.Int.Input(
                    "seed",
                    optional=True,
                    force_input=True,
                    tooltip="The seed that made this video. It is saved with the video.",
                ),
                io.Image.Input(
                    "start_image",
                    optional=True,
                    tooltip="For image-to-video: the start image. Videos are compared only if both their prompt and "
                    "their start image match.",
                ),
                io.Model.Input(
                    "model",
                    optional=True,
                    tooltip="Only needed for training: the model that the latent belongs to. Connect positive and "
                    "latent too.",
                ),
                io.Conditioning.Input(
                    "positive",
                    optional=True,
                    tooltip="Only needed for training: the encoded prompt, from CLIP Text Encode.",
                ),
                io.Latent.Input(
                    "latent",
                    optional=True,
                    tooltip="Only needed for training: the video's latent, from the sampler or from VAE Encode of "
                    "its frames.",
                ),
                reward_input(),
                fps_input("The frame rate to save an IMAGE batch at. A video keeps its own."),
                _label_input(),
                mask_input(),
            ],
            outputs=[_store_output()],
            is_output_node=True,
        )

    @classmethod
    def execute(
        cls,
        store: StoreWire,
        clip: Any,
        prompt: str,
        fps: float,
        label: str,
        seed: int | None = None,
        start_image: torch.Tensor | None = None,
        model: Any = None,
        positive: Any = None,
        latent: Any = None,
        reward_model: Any = None,
        mask: torch.Tensor | None = None,
    ) -> Any:
        if not prompt.strip():
            raise VigorError("The prompt is empty. Type or connect it: only videos of the same prompt are compared.")
        if (latent is None) != (positive is None) or (latent is not None and model is None):
            raise VigorError("To train on a video, connect all of model, positive and latent. Otherwise connect none.")
        if latent is not None and start_image is None and starts_from_an_image(model, positive, latent):
            raise VigorError("This video starts from an image. Connect start_image: a pair must share its start.")
        origin = Origin(label.strip() or "added clips") if model is None else origin_of(model, label)
        made = generated(as_video(clip, fps) if isinstance(clip, torch.Tensor) else clip, model, latent, positive)
        with temp_file(scratch_folder(), ".png") as image:
            if start_image is not None:
                image.write_bytes(as_png(start_image[0]))
            entry = store.store.add(
                Prompt(prompt, None if start_image is None else image, "start image"), origin, seed, made
            )
        reward = as_reward_model(reward_model)
        entry.set_mask(mask)
        name = ranking_for_new_clips(store.store, reward, progress_bar()).name
        text = f"Stored, with the score '{name}'. {entry.score(reward, progress_bar()).summary()}"
        return io.NodeOutput(StoreWire(store.store, name), ui={"vigor_text": [text]})


class RescoreStore(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorRescoreStore",
            display_name="Rescore Store",
            category=CATEGORY,
            description="Scores every video in a store with another reward model. Nothing is generated again, and "
            "earlier scores are kept.",
            inputs=[
                store_input(),
                reward_input(),
                io.String.Input(
                    "score",
                    default="",
                    tooltip="A name for the new scores, to choose them by in Build Pairs. Leave it empty to name them "
                    "after the reward model.",
                ),
                latents_vae_input(),
            ],
            outputs=[_store_output()],
            is_output_node=True,
        )

    @classmethod
    def execute(cls, store: StoreWire, score: str, reward_model: Any = None, vae: Any = None) -> Any:
        store.store.check_exists()
        decode_missing(store.store, latent_decoder(vae), time_left())
        name, count = rescore_store(store.store, as_reward_model(reward_model), score, time_left())
        return io.NodeOutput(StoreWire(store.store, name), ui={"vigor_text": [f"Scored {count} videos as '{name}'."]})
