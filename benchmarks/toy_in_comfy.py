"""The toy Wan behind ComfyUI's own guider, and its decoder in a VAE's place."""

import numpy as np
import torch
import toy_wan
from comfy_host import comfy

from vigor_core.training.conditions import Condition
from vigor_core.training.wan import flow

CPU = torch.device("cpu")


class Toy:
    """`calls` counts the denoiser's."""

    def __init__(self, network):
        sizes = {"dim": 8, "ffn_dim": 8, "num_heads": 1, "num_layers": 0, "text_dim": 32}
        config = comfy.supported_models.WAN21_T2V({"image_model": "wan2.1", "model_type": "t2v", **sizes})
        config.set_inference_dtype(torch.float32, None)
        self.patcher = comfy.model_patcher.ModelPatcher(config.get_model({}), CPU, CPU)
        self.patcher.set_model_unet_function_wrapper(self._denoise)
        self.network, self.calls = network, 0

    def _denoise(self, _, call):
        self.calls += 1
        x, sigma = call["input"], call["timestep"]
        return x - sigma.view(-1, 1, 1, 1, 1) * flow(self.network, x, sigma, Condition(call["c"]["c_crossattn"]))

    def guider(self, text):
        guider, prompt = comfy.samplers.CFGGuider(self.patcher), [[toy_wan.context(text), {}]]
        guider.set_conds(prompt, prompt)
        return guider

    def own_latent(self, samples):
        return self.patcher.model.process_latent_in(samples)[0]


class ToyVae:
    latent_channels, latent_dim = 16, 3

    def __init__(self, toy, text):
        self._toy, self._text = toy, text

    def decode(self, samples):
        return torch.from_numpy(np.stack(list(toy_wan.decode(self._toy.own_latent(samples), self._text)))) / 255


def euler(steps):
    """The sampler and the sigmas of `toy_wan.sample`."""
    return comfy.samplers.ksampler("euler"), toy_wan.shifted(torch.linspace(1, 0, steps + 1))
