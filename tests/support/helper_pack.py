"""A second node pack for the test ComfyUI: stand-ins, probes, and a user's own reward."""

import json
import runpy
import sys
import time
from collections import Counter
from fractions import Fraction
from itertools import groupby
from pathlib import Path
from types import SimpleNamespace

import comfy.model_management
import comfy.samplers
import folder_paths
import numpy as np
import torch
from comfy_api.latest import InputImpl, Types
from safetensors.torch import load_file, save_file

CALLS = Counter()
DENOISERS = []


class TinyClip:
    """Drives the stock text and caption nodes without a text encoder."""

    RETURN_TYPES, FUNCTION = ("CLIP",), "run"
    INPUT_TYPES = classmethod(lambda cls: {"required": {}})

    def run(self):
        return (self,)

    def tokenize(self, text, image=None, **options):
        return sum(text.encode()) if image is None else image

    def generate(self, image, **options):
        return round(image.mean().item() * 255)

    def decode(self, brightness):
        return f"A room of brightness {brightness}."

    def encode_from_tokens_scheduled(self, tokens):
        return [[torch.randn(1, 6, 32, generator=torch.Generator().manual_seed(tokens)), {"pooled_output": None}]]


class Probe:
    """Reports a list of anything as JSON."""

    RETURN_TYPES, FUNCTION, OUTPUT_NODE, INPUT_IS_LIST = (), "run", True, True
    INPUT_TYPES = classmethod(lambda cls: {"required": {"value": ("*",)}})

    def run(self, value):
        return {"ui": {"seen": [json.dumps(self.describe(item)) for item in value]}}

    def describe(self, item):
        if isinstance(item, torch.Tensor):
            means = item.flatten(1).mean(1).tolist() if item.ndim > 1 else item.tolist()
            sample = item.flatten()[:: item.numel() // 2000 + 1].tolist()
            return {"id": id(item), "shape": list(item.shape), "means": means, "sample": sample}
        if hasattr(item, "get_components"):
            parts = item.get_components()
            audio = parts.audio and parts.audio["waveform"][0, 0]
            seconds = parts.audio and len(audio) / parts.audio["sample_rate"]
            heard = parts.audio and {"seconds": seconds, "start": audio[40:200].mean().item()}
            return {**self.describe(parts.images), "id": id(item), "fps": float(parts.frame_rate), "audio": heard}
        if isinstance(item, dict) and "samples" in item:
            parts = item["samples"].unbind() if item["samples"].is_nested else [item["samples"]]
            return {"shape": list(parts[0].shape), "values": torch.cat([part.flatten() for part in parts]).tolist()}
        return item.as_dict() if hasattr(item, "as_dict") else item


class LoadedModels:
    """The number of parameters of each model that ComfyUI's memory manager holds."""

    RETURN_TYPES, FUNCTION = ("*",), "run"
    INPUT_TYPES = classmethod(lambda cls: {"required": {"after": ("*",)}})

    def run(self, after):
        return ([sum(p.numel() for p in held.model.parameters()) for held in comfy.model_management.loaded_models()],)


class WithClock:
    """A video whose sound, at each moment, has the value of a tenth of the time in seconds."""

    RETURN_TYPES, FUNCTION = ("VIDEO",), "run"
    INPUT_TYPES = classmethod(lambda cls: {"required": {"images": ("IMAGE",), "fps": ("INT",)}})

    def run(self, images, fps):
        audio = {"waveform": torch.arange(len(images) * 8000 // fps)[None, None] / 80000, "sample_rate": 8000}
        return (InputImpl.VideoFromComponents(Types.VideoComponents(images, Fraction(fps), audio)),)


class WithNan:
    RETURN_TYPES, FUNCTION = ("IMAGE",), "run"
    INPUT_TYPES = classmethod(lambda cls: {"required": {"images": ("IMAGE",)}})

    def run(self, images):
        return (images.index_fill(0, torch.tensor([3]), float("nan")),)


class Explodes:
    """Stands where a generator must not run."""

    RETURN_TYPES, FUNCTION = ("IMAGE",), "run"
    INPUT_TYPES = classmethod(lambda cls: {"required": {"images": ("IMAGE",)}})

    def run(self, images):
        raise RuntimeError("This take was generated.")


class BrightnessReward:
    """The example in docs/extending.md."""

    RETURN_TYPES, FUNCTION = ("VIGOR_REWARD",), "run"
    INPUT_TYPES = classmethod(lambda cls: {"required": {}})

    def run(self):
        def brightness(frames):
            return frames.mean() / 255

        return (brightness,)


class HeldReward:
    """Takes a moment for each video, for as long as the file `held` is in the input folder."""

    RETURN_TYPES, FUNCTION = ("VIGOR_REWARD",), "run"
    INPUT_TYPES = classmethod(lambda cls: {"required": {}})

    def run(self):
        def held(frames):
            time.sleep(Path(folder_paths.get_input_directory(), "held").exists() * 1.0)
            return frames.mean() / 255

        return (held,)


class FlatWall:
    """The back end in docs/extending.md."""

    RETURN_TYPES, FUNCTION = ("VIGOR_BACKEND",), "run"
    INPUT_TYPES = classmethod(lambda cls: {"required": {}})

    def run(self):
        def flat_wall(frames):
            count, height, width, _ = frames.shape
            lens = np.array([[500, 0, width / 2], [0, 500, height / 2], [0, 0, 1]])
            return np.tile(lens, (count, 1, 1)), np.tile(np.eye(3, 4), (count, 1, 1)), np.ones((count, height, width))

        return (flat_wall,)


class DriftingTracker:
    """Says that each point goes half a pixel to the right in each frame."""

    RETURN_TYPES, FUNCTION = ("VIGOR_TRACKER",), "run"
    INPUT_TYPES = classmethod(lambda cls: {"required": {}})

    def run(self):
        def drifting(frames, queries):
            since = torch.arange(len(frames))[:, None] - torch.from_numpy(queries[:, 0])
            return torch.from_numpy(queries[:, 1:]) + since[..., None] * torch.tensor([0.5, 0]), torch.ones_like(since)

        return (drifting,)


class SearchMeter:
    """Counts the generator's and the decoder's calls since it last ran, and sets the size of the search cache."""

    RETURN_TYPES, FUNCTION = ("*",), "run"
    INPUT_TYPES = classmethod(
        lambda cls: {
            "required": {"budget": ("INT", {"default": 2**31 - 1, "max": 2**31})},
            "optional": {"after": ("*",)},
        }
    )
    IS_CHANGED = classmethod(lambda cls, **inputs: float("nan"))

    def run(self, budget, after=None):
        cache = next(module for name, module in sys.modules.items() if name.endswith("host.search_cache")).CACHE
        cache.budget = lambda: budget
        counts = {**CALLS, "bytes": cache.size, "has_buffer": cache.buffer is not None}
        if DENOISERS:
            counts["calls_in_a_row"] = [len(list(calls)) for _, calls in groupby(DENOISERS)]
        CALLS.clear()
        DENOISERS.clear()
        return (counts,)


class Wrapped:
    """Adds a wrapper where TorchCompileModel adds its own. This one halves the prediction."""

    RETURN_TYPES, FUNCTION = ("MODEL",), "run"
    INPUT_TYPES = classmethod(lambda cls: {"required": {"model": ("MODEL",)}})

    def run(self, model):
        model = model.clone()
        model.add_wrapper_with_key("apply_model", "test", lambda apply, *args, **options: apply(*args, **options) / 2)
        return (model,)


class SilentAudio:
    """Stands for LTX's audio VAE, and makes an empty audio latent of its shape."""

    RETURN_TYPES, FUNCTION = ("LATENT", "VAE"), "run"
    INPUT_TYPES = classmethod(lambda cls: {"required": {}})
    first_stage_model = SimpleNamespace(output_sample_rate=8000)

    def run(self):
        return {"samples": torch.zeros(1, 8, 9, 16), "type": "audio"}, self

    def decode(self, latent):
        return torch.zeros(1, 8000, 2)


class WithAttentionMask:
    """LTX-Video's text encoder gives one, and its model needs it."""

    RETURN_TYPES, FUNCTION = ("CONDITIONING",), "run"
    INPUT_TYPES = classmethod(lambda cls: {"required": {"prompt": ("CONDITIONING",)}})

    def run(self, prompt):
        return (
            [[text, {**more, "attention_mask": torch.ones(text.shape[:2], dtype=torch.long)}] for text, more in prompt],
        )


class FailingReward:
    RETURN_TYPES, FUNCTION = ("VIGOR_REWARD",), "run"
    INPUT_TYPES = classmethod(lambda cls: {"required": {}})

    def run(self):
        def failing(frames):
            raise RuntimeError("out of memory")

        return (failing,)


class NoReward:
    RETURN_TYPES, FUNCTION = ("VIGOR_REWARD",), "run"
    INPUT_TYPES = classmethod(lambda cls: {"required": {}})

    def run(self):
        return (lambda frames: None,)


class TinyClipVision:
    RETURN_TYPES, FUNCTION = ("CLIP_VISION",), "run"
    INPUT_TYPES = classmethod(lambda cls: {"required": {}})

    def run(self):
        return (self,)

    def encode_image(self, image, crop):
        generator = torch.Generator().manual_seed(round(image.mean().item() * 255))
        return SimpleNamespace(penultimate_hidden_states=torch.randn(1, 257, 1280, generator=generator))


class Flow:
    """What ComfyUI's sampler gets from the model for a stored latent at one noise level, written to a file."""

    RETURN_TYPES, FUNCTION, OUTPUT_NODE = (), "run", True
    INPUT_TYPES = classmethod(
        lambda cls: {
            "required": {"model": ("MODEL",), "positive": ("CONDITIONING",), "start": ("LATENT",)}
            | dict.fromkeys(("latent", "to"), ("STRING",))
        }
    )

    def run(self, model, positive, start, latent, to):
        noisy, sigma, flows = load_file(latent)["latent"], torch.tensor([0.7312]), []

        def one_call(denoise, x, sigmas, extra_args, **options):
            flows.append((noisy - denoise(noisy, sigma, **extra_args)) / sigma)
            return x

        guider = comfy.samplers.CFGGuider(model)
        guider.set_conds(positive, positive)
        sampler, sigmas = comfy.samplers.KSAMPLER(one_call), torch.tensor([1.0, 0.0])
        guider.sample(torch.zeros_like(noisy), start["samples"], sampler, sigmas, start.get("noise_mask"), seed=0)
        save_file({"flow": flows[0].contiguous(), "patched": torch.tensor(len(model.patches))}, to)
        return {}


class SplatsOnCpu:
    """Shrinks a reconstruction, and gives Train Splats the tests' rasteriser."""

    RETURN_TYPES, FUNCTION = ("VIGOR_RECONSTRUCTION",), "run"
    INPUT_TYPES = classmethod(lambda cls: {"required": {"reconstruction": ("VIGOR_RECONSTRUCTION",)}})

    def run(self, reconstruction):
        dense = runpy.run_path(Path(__file__).resolve().with_name("rasteriser.py"))
        nodes = next(module for name, module in sys.modules.items() if name.endswith("nodes.reconstruction"))
        nodes.cuda_rasteriser = lambda device: dense["rasterise"]
        return (dense["shrunk"](reconstruction),)


def count_calls(module, inputs):
    if type(module).__name__ in ("CausalWanModel", "Decoder3d"):
        CALLS[type(module).__name__] += 1
    if type(module).__name__ in ("WanModel", "VaceWanModel"):
        DENOISERS.append(id(module))


torch.nn.modules.module.register_module_forward_pre_hook(count_calls)

NODE_CLASS_MAPPINGS = {
    node.__name__: node
    for node in (
        TinyClip,
        TinyClipVision,
        Probe,
        LoadedModels,
        WithClock,
        WithNan,
        Explodes,
        BrightnessReward,
        HeldReward,
        SearchMeter,
        Wrapped,
        SilentAudio,
        WithAttentionMask,
        FailingReward,
        NoReward,
        Flow,
        SplatsOnCpu,
        FlatWall,
        DriftingTracker,
    )
}
