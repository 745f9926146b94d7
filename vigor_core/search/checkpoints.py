"""Read Causal-Forcing's and CausVid's own `.pt` checkpoints."""

from pathlib import Path
from typing import Literal

import torch

from ..models.networks import read_checkpoint
from ..util.errors import ModelError

Kind = Literal["frame-wise", "chunk-wise", "bidirectional"]
BLOCKS: dict[Kind, int] = {"frame-wise": 1, "chunk-wise": 3, "bidirectional": 1}


def causal_forcing_weights(path: Path, kind: Kind) -> dict[str, torch.Tensor]:
    """The generator under Wan's own names. Upstream samples frame-wise models from their moving average."""
    checkpoint = read_checkpoint(path)
    names = ("generator_ema", "generator") if kind == "frame-wise" else ("generator", "generator_ema")
    found = next((checkpoint[name] for name in names if isinstance(checkpoint, dict) and name in checkpoint), None)
    if not isinstance(found, dict):
        raise ModelError(
            f"'{path.name}' is not a Causal-Forcing checkpoint: it has no generator. Use a .pt file from "
            "zhuhz22/Causal-Forcing here, or Load Diffusion Model for a repackaged .safetensors file."
        )
    if kind == "frame-wise" and "critic" in checkpoint and "generator_ema" not in checkpoint:
        raise ModelError(
            f"'{path.name}' holds a generator and a critic, as CausVid's files do, and none of those is frame-wise. "
            "Set kind to bidirectional for its bidirectional checkpoints, or to chunk-wise for its autoregressive one."
        )
    return {key.replace("_fsdp_wrapped_module.", "").removeprefix("model."): value for key, value in found.items()}
