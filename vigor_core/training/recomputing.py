"""Gradient checkpointing, which keeps each block's input in RAM or its attention on the device as the plan says."""

from contextlib import nullcontext
from functools import partial
from typing import Any

import torch
from torch.autograd.graph import save_on_cpu
from torch.utils.checkpoint import CheckpointPolicy, checkpoint, create_selective_checkpoint_contexts, noop_context_fn

from .memory import MemoryPlan

_LEAST_TOKENS = 2048  # Below this, watching each operation costs more than it saves.


def recompute_blocks(model: Any, plan: MemoryPlan) -> None:
    places = {block: place for place, block in enumerate(model.blocks)}

    def run(block: Any, hidden: torch.Tensor, *shared: Any) -> Any:
        keeps = places[block] < plan.kept_attention and hidden.shape[1] >= _LEAST_TOKENS
        contexts = partial(create_selective_checkpoint_contexts, _keep_self_attention) if keeps else noop_context_fn
        # Only the checkpoint's own arguments are saved, so what the blocks share is not among them.
        with save_on_cpu() if places[block] < plan.offloaded_inputs else nullcontext():
            return checkpoint(lambda own: block(own, *shared), hidden, use_reentrant=False, context_fn=contexts)

    model.enable_gradient_checkpointing(run)


def _keep_self_attention(context: Any, operation: Any, *inputs: Any, **options: Any) -> CheckpointPolicy:
    """Self-attention is the costliest part of a block."""
    found = "scaled_dot_product" in operation.__name__ and inputs[0].shape == inputs[1].shape
    return CheckpointPolicy.MUST_SAVE if found else CheckpointPolicy.PREFER_RECOMPUTE
