"""Read Causal-Forcing's own `.pt` checkpoints."""

from pathlib import Path
from typing import Literal

import torch

from ..models.networks import read_checkpoint
from ..util.errors import ModelError

Kind = Literal["frame-wise", "chunk-wise"]
BLOCKS: dict[Kind, int] = {"frame-wise": 1, "chunk-wise": 3}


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
    return {key.replace("_fsdp_wrapped_module.", "").removeprefix("model."): value for key, value in found.items()}
