"""Load an upstream Causal-Forcing or CausVid checkpoint as ComfyUI's Wan."""

import json
from pathlib import Path
from typing import Any

import comfy.sd

from ...vigor_core.models.networks import check_fit
from ...vigor_core.search.checkpoints import BLOCKS, Kind, causal_forcing_weights
from ...vigor_core.util.errors import ModelError

BLOCK_SIZE = "vigor_block_size"
"""The name of an attachment, which stays with the model through LoRA loaders."""


def load_causal_forcing(path: Path, kind: Kind, disable_dynamic: bool = False) -> Any:
    weights = causal_forcing_weights(path, kind)
    wrong = f"'{path.name}' is not a whole Wan 2.1 generator. Download it again."
    try:
        config = {"text_dim": weights["text_embedding.0.weight"].shape[1]}
        if kind != "bidirectional":
            config["causal_ar"] = True  # Only this makes ComfyUI build the causal class.
        metadata = {"config": json.dumps({"transformer": config})}
        model = comfy.sd.load_diffusion_model_state_dict(
            dict(weights), metadata=metadata, disable_dynamic=disable_dynamic
        )
    except (KeyError, RuntimeError) as error:
        raise ModelError(wrong) from error
    if model is None:
        raise ModelError(wrong)
    # ComfyUI only logs keys that do not fit.
    check_fit(model.model.diffusion_model.state_dict(), weights, wrong)
    model.set_attachments(BLOCK_SIZE, BLOCKS[kind])
    model.cached_patcher_init = (load_causal_forcing, (path, kind))
    return model
