"""Generate clips with ComfyUI's stock nodes, and put their parts in the form that a store takes."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import comfy.samplers
import latent_preview
import torch

from ...vigor_core.store.entries import Generated, Prompt
from ...vigor_core.util.errors import VigorError
from ...vigor_core.video.start_images import read_start_image
from .causal_wan import is_causal
from .latents import decoded, latent_parts
from .sampling import HALFWAY, Draft, Sampling
from .videos import as_images, as_video, save_mp4

_SEEDS_AT_A_TIME = 16  # Their latents wait in RAM, and a Cancel loses them.


def load_image(path: Path) -> torch.Tensor:
    return as_images(read_start_image(path)[None])


def generated(video: Any, model: Any = None, latent: Any = None, positive: Any = None) -> Generated:
    latents: dict[str, torch.Tensor] = {}
    conditioning: dict[str, torch.Tensor] = {}
    if latent is not None:
        first, *others = latent_parts(latent["samples"])
        if len(first) != 1:
            raise VigorError(f"The latent holds {len(first)} videos. Set its batch size to 1, and use a list of seeds.")
        if first.shape[1] != model.model.latent_format.latent_channels:
            raise VigorError("The latent is not of this model's kind. Connect the model that made it, or its own VAE.")
        latents = {"latent": model.model.process_latent_in(first)} | {f"latent {i}": x for i, x in enumerate(others, 2)}
    for number, (context, extras) in enumerate(positive or [], 1):
        tensors = {"context": context, **{key: x for key, x in extras.items() if isinstance(x, torch.Tensor)}}
        if seen := extras.get("clip_vision_output"):
            tensors["clip_vision"] = seen.penultimate_hidden_states
        conditioning |= {key if number == 1 else f"{key} {number}": tensor for key, tensor in tensors.items()}
    return Generated(lambda path: save_mp4(video, path), latents, conditioning)


@dataclass(frozen=True)
class SamplerInputs:
    """A sampler's inputs for one prompt."""

    model: Any
    positive: Any
    negative: Any
    latent: Any

    @classmethod
    def of(
        cls, prompt: Prompt, model: Any, clip: Any, vae: Any, negative: Any, latent: Any, clip_vision: Any = None
    ) -> "SamplerInputs":
        positive = clip.encode_from_tokens_scheduled(clip.tokenize(prompt.text))
        shot = cls(model, positive, negative or positive, latent)
        if prompt.image is None:
            return shot
        return image_conditioner(model, clip_vision)(shot, vae, load_image(prompt.image))

    def sampling(
        self, cfg: float, sampler: Any, sigmas: torch.Tensor, low_noise_model: Any = None, switch_step: int = HALFWAY
    ) -> Sampling:
        def guider(model: Any) -> Any:
            made = comfy.samplers.CFGGuider(model)
            made.set_conds(self.positive, self.negative)
            made.set_cfg(cfg)
            return made

        second = None if low_noise_model is None else guider(low_noise_model)
        return Sampling.of(guider(self.model), sampler, sigmas, self.latent, second, switch_step)

    def decoded(self, latent: Any, vae: Any, fps: float) -> Generated:
        images = decoded(vae, latent["samples"]).clamp(0, 1)  # A tiny decoder does not.
        return generated(as_video(images, fps), self.model, latent, self.positive)


def seed_generator(
    sampling: Sampling, seeds: Sequence[int], decode: Callable[[Any], Generated]
) -> Callable[[int], Generated]:
    """Generates each of these seeds when asked. A first expert begins several at a time, so that it loads once."""
    begun, seconds = dict[int, Draft](), defaultdict[int, float](float)

    def advanced(draft: Draft, stop: int) -> Draft:
        started, preview = (
            time.monotonic(),
            latent_preview.prepare_callback(sampling.guider.model_patcher, stop - draft.step),
        )
        draft = sampling.advanced(draft, stop, callback=preview)
        seconds[draft.seed] += time.monotonic() - started
        return draft

    def generate(seed: int) -> Generated:
        if sampling.switch and seed not in begun:
            together = seeds[seeds.index(seed) :][:_SEEDS_AT_A_TIME]
            begun.update({each: advanced(Draft.of(each), sampling.switch) for each in together})
        latent = sampling.as_latent(advanced(begun.pop(seed, Draft.of(seed)), sampling.steps))
        started, made = time.monotonic(), decode(latent)
        return replace(made, seconds=seconds[seed] + time.monotonic() - started)

    return generate


def takes_start_image_as_channels(model: Any) -> bool:
    """As Wan's 14B image-to-video models do, which cannot work without one."""
    config = model.model.model_config.unet_config
    return config.get("image_model") == "wan2.1" and (config.get("in_dim"), config.get("out_dim")) == (36, 16)


def starts_from_an_image(model: Any, positive: Any, latent: Any) -> bool:
    is_5b = type(model.model.latent_format).__name__ == "Wan22"
    first_frame_is_given = is_5b and "noise_mask" in latent and not latent["noise_mask"][:, :, :1].any()
    return first_frame_is_given or any("concat_latent_image" in extras for _, extras in positive)


def image_conditioner(
    model: Any, clip_vision: Any = None
) -> Callable[[SamplerInputs, Any, torch.Tensor], SamplerInputs]:
    """What starts this model from an image, with the stock node for its family."""
    from comfy_extras import nodes_ar_video, nodes_lt, nodes_wan

    def size(shot: SamplerInputs, scale: int) -> dict[str, int]:
        frames, height, width = shot.latent["samples"].shape[2:]
        scale = shot.latent.get("downscale_ratio_spacial", scale)
        return {"width": width * scale, "height": height * scale, "length": 4 * frames - 3, "batch_size": 1}

    def causal(shot: SamplerInputs, vae: Any, image: torch.Tensor) -> SamplerInputs:
        patched, latent = nodes_ar_video.ARVideoI2V.execute(model, vae, image, **size(shot, 8)).args
        return SamplerInputs(patched, shot.positive, shot.negative, latent)

    def wan(shot: SamplerInputs, vae: Any, image: torch.Tensor) -> SamplerInputs:
        seen = clip_vision.encode_image(image, crop=False) if reads_clip_vision else None  # As ComfyUI's template.
        inputs = {"start_image": image, "clip_vision_output": seen, **size(shot, 8)}
        return SamplerInputs(
            model, *nodes_wan.WanImageToVideo.execute(shot.positive, shot.negative, vae, **inputs).args
        )

    def wan_5b(shot: SamplerInputs, vae: Any, image: torch.Tensor) -> SamplerInputs:
        latent = nodes_wan.Wan22ImageToVideoLatent.execute(vae, **size(shot, 16), start_image=image)[0]
        return SamplerInputs(model, shot.positive, shot.negative, latent)

    def ltx(shot: SamplerInputs, vae: Any, image: torch.Tensor) -> SamplerInputs:
        latent = nodes_lt.LTXVImgToVideoInplace.execute(vae, image, shot.latent, 1.0)[0]
        return SamplerInputs(model, shot.positive, shot.negative, latent)

    family = type(model.model.latent_format).__name__
    reads_clip_vision = getattr(model.model.diffusion_model, "img_emb", None) is not None
    if is_causal(model):
        return causal
    if takes_start_image_as_channels(model):
        if reads_clip_vision and clip_vision is None:
            raise VigorError(
                "Wan 2.1 image-to-video also sees each start image through CLIP Vision. Connect Load CLIP Vision, "
                "with clip_vision_h.safetensors, to clip_vision on Generate Candidates."
            )
        return wan
    if family in ("Wan22", "LTXV"):
        return wan_5b if family == "Wan22" else ltx
    raise VigorError(
        "The prompts have start images, which this node can give only to image-to-video Wan, causal Wan and "
        "LTX-Video. Remove the images, or build your own graph between List Prompts and Add Candidate."
    )
