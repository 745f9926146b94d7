"""How much memory a training step takes, and what must wait in RAM so that it fits the GPU."""

import math
import os
from dataclasses import dataclass, replace

import psutil
import torch

from ..util.errors import VigorError
from .model_files import WanFiles
from .settings import TrainingSettings

# What one block holds while it is recomputed and differentiated, in multiples of its input, of its feed-forward
# layer's output, and of its input again where each frame has a time of its own.
# benchmarks/training_memory.py checks them.
_PER_INPUT, _PER_FEED_FORWARD, _PER_FRAME_TIME = 27, 4, 13
_SLACK = 1.12  # The allocator's gaps.
_RESERVED_BYTES = 0.5e9  # Kernels and their workspaces, which CUDA loads on first use.


@dataclass(frozen=True)
class MemoryPlan:
    """The numbers count blocks, from the first."""

    fp8: bool = False
    """Whether weights that the file has in 16 or 32 bits are rounded to fp8."""
    offloaded_weights: int = 0
    offloaded_inputs: int = 0
    kept_attention: int = 0


@dataclass(frozen=True)
class FreeMemory:
    """Bytes that are free. `gpu` is None on a device that computes in RAM."""

    gpu: float | None
    ram: float

    @classmethod
    def on(cls, device: torch.device) -> "FreeMemory":
        ram = psutil.virtual_memory().available + psutil.swap_memory().free
        ram /= int(os.environ.get("LOCAL_WORLD_SIZE", 1))  # `accelerate launch` starts this many on one machine.
        if device.type not in ("cuda", "xpu"):
            return cls(None, ram)
        (backend := torch.get_device_module(device)).empty_cache()
        return cls(backend.mem_get_info(device)[0] - _RESERVED_BYTES, ram)


@dataclass(frozen=True)
class StepSize:
    """The sizes that decide a step's memory."""

    source: WanFiles
    settings: TrainingSettings
    dtype: torch.dtype
    tokens: int
    """Of the clips that go through the model together."""
    has_start_images: bool = False
    start_rank: int = 0

    @property
    def blocks(self) -> int:
        return self.source.config["num_layers"]

    @property
    def _width(self) -> int:
        return self.source.config["num_attention_heads"] * self.source.config["attention_head_dim"]

    @property
    def _block_parameters(self) -> int:
        attention = 10 if self.source.family.reads_clip_vision else 8
        return self._width * (attention * self._width + 2 * self.source.config["ffn_dim"])

    @property
    def _input_bytes(self) -> int:
        return self.tokens * self._width * self.dtype.itemsize

    @property
    def saved_bytes(self) -> int:
        """One block's inputs, for all the clips of a loss. Its attention's outputs take as much."""
        return self.settings.clips_in_a_loss * self._input_bytes

    def block_weight_bytes(self, plan: MemoryPlan) -> float:
        in_fp8 = 1.0 if plan.fp8 else self.source.fp8_share
        return self._block_parameters * (in_fp8 + (1 - in_fp8) * self.dtype.itemsize)

    def on_device(self, plan: MemoryPlan) -> dict[str, float]:
        """The bytes at the peak, by their use."""
        config, size, clips = self.source.config, self.dtype.itemsize, self.settings.clips_in_a_loss
        embeddings = self._width * (8 * self._width + config["text_dim"] + self._width) * size
        working = _PER_INPUT * self._input_bytes + _PER_FEED_FORWARD * self.tokens * config["ffn_dim"] * size
        shared = 0
        if self.source.family.starts_from_frames and self.has_start_images:
            working, shared = working + _PER_FRAME_TIME * self._input_bytes, 8 * clips * self._input_bytes
        if plan.fp8 or self.source.fp8_share or plan.offloaded_weights:
            working += self._block_parameters * size
        saved = (self.blocks - plan.offloaded_inputs + plan.kept_attention) * self.saved_bytes
        return {
            "weights": embeddings + (self.blocks - plan.offloaded_weights) * self.block_weight_bytes(plan),
            # Eight layers of two matrices, in float32. Those that learn have gradients and Adam's two moments.
            "lora": self.blocks * 8 * 2 * self._width * 4 * (4 * self.settings.rank + self.start_rank),
            "activations": shared
            + (saved + working if self.settings.gradient_checkpointing else self.blocks * clips * working),
        }

    def device_bytes(self, plan: MemoryPlan) -> float:
        parts = self.on_device(plan)
        return sum(parts.values()) + (_SLACK - 1) * parts["activations"]

    def ram_bytes(self, plan: MemoryPlan) -> float:
        return plan.offloaded_weights * self.block_weight_bytes(plan) + plan.offloaded_inputs * self.saved_bytes


def plan_memory(step: StepSize, free: FreeMemory) -> MemoryPlan:
    """The fastest plan that fits. If none does, the error says what would."""
    plan = _fastest(step, free)
    if shortage := _shortage(step, plan, free):
        raise VigorError(
            f"Training '{step.source.name}' on these videos will not fit: {shortage}. {_remedy(step, free)}"
        )
    return plan


def _fastest(step: StepSize, free: FreeMemory) -> MemoryPlan:
    """A block's input crosses to RAM and back once in a step, and its weights up to six times. So inputs go first."""
    plan = MemoryPlan(step.settings.fp8_storage)

    def blocks_to_move(each: float) -> int:
        return min(max(math.ceil((step.device_bytes(plan) - (free.gpu or 0)) / each), 0), step.blocks)

    spare = (free.ram if free.gpu is None else free.gpu) - step.device_bytes(plan)
    if spare >= 0 or free.gpu is None:
        return replace(plan, kept_attention=min(int(max(spare, 0) / 2 / step.saved_bytes), step.blocks))
    if step.settings.gradient_checkpointing:
        plan = replace(plan, offloaded_inputs=blocks_to_move(_SLACK * step.saved_bytes))
    while plan.offloaded_weights < step.blocks and step.device_bytes(plan) > free.gpu:
        plan = replace(plan, offloaded_weights=plan.offloaded_weights + 1)
    return plan


def _shortage(step: StepSize, plan: MemoryPlan, free: FreeMemory) -> str | None:
    on_device = step.device_bytes(plan)
    if free.gpu is not None and on_device > free.gpu:
        return f"it needs {on_device / 1e9:.1f} GB on the GPU, and {max(free.gpu, 0) / 1e9:.1f} GB are free"
    if (in_ram := on_device if free.gpu is None else step.ram_bytes(plan)) > free.ram:
        return f"it needs {in_ram / 1e9:.1f} GB of RAM, and {free.ram / 1e9:.1f} GB are free"
    return None


def _remedy(step: StepSize, free: FreeMemory) -> str:
    def fits(other: StepSize) -> bool:
        return not _shortage(other, _fastest(other, free), free)

    changes = {
        "turn gradient_checkpointing on": replace(step.settings, gradient_checkpointing=True),
        "turn fp8_storage on": replace(step.settings, fp8_storage=True),
        "lower rank to 16 and alpha to 32": replace(step.settings, rank=min(step.settings.rank, 16)),
    }
    ways = [advice for advice, settings in changes.items() if fits(replace(step, settings=settings))]
    if free.gpu is not None and fits(replace(step, dtype=torch.bfloat16)):
        ways.append("set precision to auto")
    if share := next((p for p in range(90, 0, -10) if fits(replace(step, tokens=step.tokens * p // 100 or 1))), None):
        ways.append(f"generate videos with {share}% of their width x height x length")
    others = "Closing other programs, or restarting ComfyUI, may free enough too."
    return f"It would fit if you {', or '.join(ways)}. {others}" if ways else "Choose a smaller model, or free memory."
