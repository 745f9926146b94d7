"""VIGOR/training: fill and score candidate stores."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from ..vigor_core.evaluation.sets import set_of_origin
from ..vigor_core.reward.models import as_reward_model
from ..vigor_core.store.candidates import CandidateStore
from ..vigor_core.store.entries import Generated, Origin, Prompt
from ..vigor_core.store.filling import fill_store, ranking_for_new_clips, rescore_store
from ..vigor_core.util.errors import ModelError, VigorError
from ..vigor_core.util.files import file_name_for, temp_file
from ..vigor_core.util.packages import check_installed
from ..vigor_core.util.seeds import candidate_seeds
from .host import api
from .host.api import io
from .host.folders import folder_of, scratch_folder
from .host.generation import SamplerInputs, generated, image_conditioner
from .host.progress import progress_bar, time_left
from .host.provenance import check_trainable, origin_of, recipe_of, stored_origin
from .host.videos import as_png, as_video
from .inputs import clip_input, fixed_seed_input, fps_input, mask_input, reward_input

CATEGORY = "VIGOR/training"


@dataclass(frozen=True)
class StoreWire:
    store: CandidateStore
    score: str = ""
    """The score that the node before has made."""


def store_input() -> Any:
    return api.Store.Input("store", tooltip="From Open Store, or from a node that has filled it.")


def _store_output() -> Any:
    return api.Store.Output("store", tooltip="For Build Pairs, which then uses this node's score.")


def _label_input() -> Any:
    return io.String.Input("label", default="", tooltip="Names these clips in reports. Empty takes the model's name.")


class OpenStore(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorOpenStore",
            display_name="Open Store",
            category=CATEGORY,
            description="Names a folder of generated clips, latents and scores. It is made when first filled.",
            inputs=[io.String.Input("name", default="candidates", tooltip="A folder in output/vigor/stores.")],
            outputs=[api.Store.Output("store", tooltip="To fill, rescore, pair or evaluate.")],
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
            description="Generates several seeds for each prompt, and scores and stores each as it goes. It resumes.",
            inputs=[
                store_input(),
                api.Prompts.Input("prompts", tooltip="A suite, or the held-out prompts of Build Pairs."),
                io.Model.Input("model", tooltip="Any video model, with any LoRAs."),
                io.Clip.Input("clip", tooltip="Its text encoder."),
                io.Vae.Input("vae", tooltip="Its VAE."),
                io.Conditioning.Input("negative", tooltip="The negative prompt, for all clips."),
                io.Latent.Input("latent", tooltip="An empty latent of one clip. It sets the size and the length."),
                io.Sampler.Input("sampler", tooltip="From KSamplerSelect, or any other sampler node."),
                io.Sigmas.Input("sigmas", tooltip="From BasicScheduler, or any other scheduler node."),
                reward_input(),
                io.Float.Input("cfg", default=6.0, min=0.0, max=100.0, step=0.1, tooltip="As in KSampler."),
                io.Int.Input("seeds", default=4, min=1, max=256, tooltip="Clips for each prompt. The paper uses 10."),
                fixed_seed_input(),
                fps_input("Of the stored videos."),
                _label_input(),
                io.Boolean.Input(
                    "for_training", default=True, tooltip="First check that the trainer can take this model."
                ),
            ],
            outputs=[_store_output(), api.ClipSet.Output("clips", tooltip="These prompts and seeds, for Evaluate.")],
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
    ) -> Any:
        if for_training:
            check_installed("diffusers", "peft", "accelerate")
            try:
                check_trainable(model)
            except ModelError as error:
                raise ModelError(f"{error} To generate with this model all the same, turn for_training off.") from error
        if latent["samples"].shape[0] != 1:
            raise VigorError("The latent holds several clips. Set its batch size to 1, and raise seeds instead.")
        if not prompts:
            raise VigorError("There are no prompts. If they are held-out ones, raise held_out in Build Pairs.")
        if any(prompt.image for prompt in prompts):
            image_conditioner(model)

        def prepare(prompt: Prompt) -> Callable[[int], Generated]:
            shot = SamplerInputs.of(prompt, model, clip, vae, negative, latent)
            return lambda seed: shot.decoded(shot.sample(seed, cfg, sampler, sigmas), vae, fps)

        wires = "model", "clip", "vae", "negative", "latent", "sampler", "sigmas"
        recipe = recipe_of(cls.hidden, model, wires, float(cfg), float(fps))
        origin = stored_origin(store.store, model, origin_of(model, label, recipe, cfg=cfg, steps=len(sigmas) - 1))
        chosen = candidate_seeds(first_seed, seeds)
        progress = time_left(cls.hidden.unique_id)
        tally = fill_store(store.store, prompts, chosen, origin, prepare, as_reward_model(reward_model), progress)
        clips = set_of_origin(store.store, prompts, chosen, origin)
        return io.NodeOutput(StoreWire(store.store, tally.score_name), clips, ui={"vigor_text": [str(tally)]})


class AddCandidate(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorAddCandidate",
            display_name="Add Candidate",
            category=CATEGORY,
            description="Scores and stores a clip from any graph, or one made elsewhere.",
            inputs=[
                store_input(),
                clip_input(),
                io.String.Input("prompt", multiline=True, tooltip="Clips with the same prompt compete."),
                io.Int.Input("seed", optional=True, force_input=True, tooltip="Kept with the clip."),
                io.Image.Input("start_image", optional=True, tooltip="Part of the prompt, for image-to-video."),
                io.Model.Input("model", optional=True, tooltip="For training: the model that the latent belongs to."),
                io.Conditioning.Input("positive", optional=True, tooltip="For training: the encoded prompt."),
                io.Latent.Input(
                    "latent", optional=True, tooltip="For training: from the sampler, or from VAE Encode of the frames."
                ),
                reward_input(),
                fps_input("For an IMAGE batch. A video keeps its own."),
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
            raise VigorError("The prompt is empty. Type or connect it: only clips of the same prompt are compared.")
        if (latent is None) != (positive is None) or (latent is not None and model is None):
            raise VigorError("To train on a clip, connect all of model, positive and latent. Otherwise connect none.")
        origin = Origin(label.strip() or "added clips") if model is None else origin_of(model, label)
        made = generated(as_video(clip, fps) if isinstance(clip, torch.Tensor) else clip, model, latent, positive)
        with temp_file(scratch_folder(), ".png") as image:
            if start_image is not None:
                image.write_bytes(as_png(start_image[0]))
            entry = store.store.add(Prompt(prompt, None if start_image is None else image), origin, seed, made)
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
            description="Gives every stored clip another score, without generating again. Earlier scores stay.",
            inputs=[
                store_input(),
                reward_input(),
                io.String.Input("score", default="", tooltip="A name for it. Empty takes the reward model's."),
            ],
            outputs=[_store_output()],
            hidden=[io.Hidden.unique_id],
            is_output_node=True,
        )

    @classmethod
    def execute(cls, store: StoreWire, score: str, reward_model: Any = None) -> Any:
        name, count = rescore_store(store.store, as_reward_model(reward_model), score, time_left(cls.hidden.unique_id))
        return io.NodeOutput(StoreWire(store.store, name), ui={"vigor_text": [f"Scored {count} clips as '{name}'."]})
