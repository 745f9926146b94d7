"""ComfyUI's causal Wan, one block at a time. With one seed for every block, it is the stock sampler."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import comfy.model_patcher
import comfy.sample
import comfy.sampler_helpers
import torch

from ...vigor_core.search.generator import Block, FrameLayout
from ...vigor_core.util.errors import ModelError, VigorError
from ...vigor_core.util.progress import Progress, with_progress
from .causal_loading import BLOCK_SIZE
from .search_cache import CACHE, KvBuffer, offloaded

FROM_THE_MODEL = 0


def is_causal(patcher: Any) -> bool:
    return hasattr(patcher.model.diffusion_model, "init_kv_caches")


def block_size_of(patcher: Any, asked: int) -> int:
    """Only our loader knows it. ComfyUI's own causal checkpoint is frame-wise."""
    known = patcher.get_attachment(BLOCK_SIZE)
    if known and asked not in (FROM_THE_MODEL, known):
        raise VigorError(
            f"block_size is {asked}, and the checkpoint was loaded as one that makes {known} latent frames at a time. "
            "Set block_size to 0, which takes it from the model, or change the loader's kind."
        )
    return asked or known or 1


@dataclass(frozen=True, eq=False)
class CausalWan:
    """Latents here are in the model's own space. The caller loads the model before `grow`."""

    patcher: Any
    context: torch.Tensor
    sigmas: torch.Tensor
    first_sigmas: torch.Tensor
    """For the first block."""
    canvas: torch.Tensor
    """The input latent (1, 16, T, h, w), usually empty."""
    start_image: torch.Tensor | None
    layout: FrameLayout

    @classmethod
    def of(
        cls,
        patcher: Any,
        positive: Any,
        sigmas: torch.Tensor,
        first_sigmas: torch.Tensor | None,
        latent: Any,
        block: int,
    ) -> "CausalWan":
        model, canvas = patcher.model, latent["samples"]
        if not is_causal(patcher):
            raise ModelError(
                "This model is not causal, so it cannot be searched block by block. Load an upstream .pt file with "
                "Load Causal-Forcing Checkpoint. For Wan 2.2, LTX and other bidirectional models, use Search Drafts."
            )
        if canvas.ndim != 5 or tuple(canvas.shape[:2]) != (1, 16) or "noise_mask" in latent:
            raise VigorError(
                "The latent must be one Wan 2.1 video without a mask. Use EmptyARVideoLatent with batch_size 1."
            )
        if len(positive) != 1 or set(positive[0][1]) & {
            "area",
            "mask",
            "start_percent",
            "end_percent",
            "control",
            "hooks",
        }:
            raise VigorError("A causal model takes one plain prompt. Connect CLIP Text Encode directly.")
        first_sigmas = sigmas if first_sigmas is None else first_sigmas
        if any(len(steps) < 2 or steps[-1] != 0 for steps in (sigmas, first_sigmas)):
            raise VigorError("The sigmas must end at 0. Use BasicScheduler with simple and 4 steps.")
        image = patcher.model_options.get("transformer_options", {}).get("ar_config", {}).get("initial_latent")
        if image is not None:
            if image.shape[3:] != canvas.shape[3:]:
                raise VigorError("The start image and the latent differ in size. Connect both outputs of ARVideoI2V.")
            image = model.process_latent_in(image).to(model.get_dtype_inference())
        canvas = model.process_latent_in(canvas) if canvas.count_nonzero() else canvas
        layout = FrameLayout(canvas.shape[2], block_size_of(patcher, block), 0 if image is None else image.shape[2])
        return cls(patcher, positive[0][0], sigmas, first_sigmas, canvas, image, layout)

    @property
    def _tokens_per_frame(self) -> int:
        height, width = self.canvas.shape[3:]
        return -(-height // 2) * -(-width // 2)

    @property
    def _kv_shape(self) -> tuple[int, ...]:
        network = self.patcher.model.diffusion_model
        tokens = self.layout.latent_frames * self._tokens_per_frame
        return network.num_layers, 2, 1, tokens, network.num_heads, network.head_dim

    @property
    def weight_bytes(self) -> int:
        """On the device. `model_size` gives the file's size, which may be in a wider type."""
        model = self.patcher.model
        return int(sum(tensor.numel() for tensor in model.parameters()) * model.get_dtype().itemsize)

    @property
    def kv_bytes(self) -> int:
        return int(torch.Size(self._kv_shape).numel() * self.patcher.model.get_dtype_inference().itemsize)

    @property
    def working_bytes(self) -> int:
        """One block's activations, and the prompt's keys and values."""
        model = self.patcher.model
        prompt = self.kv_bytes * self.context.shape[1] // self._kv_shape[3]
        return int(model.memory_required((1, 16, self.layout.block, *self.canvas.shape[3:]))) + prompt

    @cached_property
    def _transformer_options(self) -> dict[str, Any]:
        """With the model's wrappers and callbacks, such as TorchCompileModel's, as ComfyUI's sampler merges them."""
        options = comfy.model_patcher.create_model_options_clone(self.patcher.model_options)
        comfy.sampler_helpers.prepare_model_patcher(self.patcher, {}, options)
        return options["transformer_options"]

    def buffer(self) -> KvBuffer:
        CACHE.serve(self)
        if CACHE.buffer is None:
            dtype = self.patcher.model.get_dtype_inference()
            CACHE.buffer = KvBuffer.of(self._kv_shape, dtype, self.patcher.load_device)
        return CACHE.buffer

    def grow(self, parent: Block | None, seed: int, progress: Progress) -> torch.Tensor:
        index = 0 if parent is None else parent.index + 1
        first, stop = self.layout.end(index), self.layout.end(index + 1)
        device, sampling = self.patcher.load_device, self.patcher.get_model_object("model_sampling")
        sigmas = (self.sigmas if index else self.first_sigmas).to(device)
        # The block's share of the noise that the stock sampler draws for the whole clip.
        noise = comfy.sample.prepare_noise(self.canvas, seed)[:, :, first:stop]
        x = sampling.noise_scaling(
            sigmas[0], noise.to(device).float(), self.canvas[:, :, first:stop].to(device).float()
        )
        self.patcher.pre_run()
        try:
            buffer = self._hold(parent, progress)
            for step, _ in with_progress(range(len(sigmas) - 1), progress):
                x = self._denoise(buffer, x, sigmas[step], first)
                if step < len(sigmas) - 2:
                    torch.manual_seed((seed + 1000 * index + step) % 2**64)
                    x = (1 - sigmas[step + 1]) * x + sigmas[step + 1] * torch.randn(x.shape, device=device)
        finally:
            self.patcher.cleanup()
        buffer.spent = stop == self.layout.latent_frames
        return offloaded(x)

    def _hold(self, tip: Block | None, progress: Progress) -> KvBuffer:
        """Make the buffer hold this path. A block is committed only now, when something grows from it."""
        buffer, wanted = self.buffer(), [] if tip is None else tip.chain()
        clean = torch.zeros((), device=self.patcher.load_device)
        if self.start_image is not None and not buffer.has_start_image:
            self._denoise(buffer, self.start_image, clean, 0)
            buffer.has_start_image = True
        while buffer.blocks != wanted[: len(buffer.blocks)]:
            leaving = buffer.blocks.pop()
            if not buffer.spent and CACHE.get(leaving, "kv") is None:
                CACHE.put(leaving, "kv", [offloaded(part, copy=True) for part in self._slices(buffer, leaving)])
        for block in wanted[len(buffer.blocks) :]:
            if (saved := CACHE.get(block, "kv")) is None:
                self._denoise(buffer, block.latent, clean, self.layout.end(block.index))
            else:
                for part, values in zip(self._slices(buffer, block), saved, strict=True):
                    part.copy_(values)
            buffer.blocks.append(block)
            progress(0.0)
        return buffer

    def _slices(self, buffer: KvBuffer, block: Block) -> list[torch.Tensor]:
        first, stop = (self.layout.end(block.index + end) * self._tokens_per_frame for end in (0, 1))
        return [layer[:, :, first:stop] for layer in buffer.layers]

    def _denoise(self, buffer: KvBuffer, x: torch.Tensor, sigma: torch.Tensor, first: int) -> torch.Tensor:
        """The predicted clean block. It writes the block's keys and values after those of `first` latent frames."""
        caches = [{"k": layer[0], "v": layer[1], "end": first * self._tokens_per_frame} for layer in buffer.layers]
        state = {"start_frame": first, "kv_caches": caches, "crossattn_caches": buffer.cross_attention}
        options = {**self._transformer_options, "sigmas": sigma[None], "ar_state": state}
        x = x.to(self.patcher.load_device)
        return self.patcher.model.apply_model(x, sigma[None], c_crossattn=self.context, transformer_options=options)
