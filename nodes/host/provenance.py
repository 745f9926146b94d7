"""Say what made a clip: the model's file, and one hash for the part of the graph that set up its sampler."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from ...vigor_core.store.candidates import CandidateStore
from ...vigor_core.store.entries import Origin
from ...vigor_core.training.model_files import refusal, trainable_wan
from ...vigor_core.util.files import file_hash, short_hash
from ...vigor_core.util.fingerprints import fingerprint_of
from .causal_wan import is_causal
from .graph import graph_inputs

_WEIGHTS: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


def model_file(model: Any) -> Path | None:
    """ComfyUI's own loaders remember how to load the model again."""
    loader = model.cached_patcher_init
    return Path(loader[1][0]) if loader and isinstance(loader[1][0], str | Path) else None


def check_trainable(model: Any) -> None:
    file = model_file(model)
    if is_causal(model):
        raise refusal(file.name if file else "This model", "a causal model")
    if file is None:
        raise refusal(type(model.model).__name__, "a GGUF file, or not from Load Diffusion Model")
    trainable_wan(file, "none")  # Either expert can be trained if a model of its shape can.


def origin_of(model: Any, label: str, recipe: str = "", **details: Any) -> Origin:
    file = model_file(model)
    name = file.name if file else type(model.model).__name__
    default = Path(name).stem + (" + LoRA" if model.patches else "")
    return Origin(label.strip() or default, name, type(model.model.latent_format).__name__, recipe, details)


def recipe_of(hidden: Any, model: Any, inputs: Iterable[str], *more: object) -> str:
    """Changes with these inputs of the running node and all that leads to them, but not with ids or positions."""
    return short_hash(graph_inputs(hidden.dynprompt, hidden.unique_id, inputs), _patches_fingerprint(model), *more)


def second_expert_recipe(hidden: Any, model: Any, switch_step: int) -> list[str]:
    """What a second expert adds to a recipe, weights included. Without one, nothing."""
    return [] if model is None else [recipe_of(hidden, model, ["low_noise_model"], switch_step, _weights_hash(model))]


def _patches_fingerprint(model: Any) -> str | list[str]:
    """Of all the LoRAs' weights, since a file can be trained again under the same name."""
    patches = {
        str(key): [getattr(patch[1], "weights", patch[1]) for patch in own] for key, own in model.patches.items()
    }
    return fingerprint_of(sorted(patches.items())) if patches else []  # Stored recipes have [] for no LoRA.


def stored_origin(store: CandidateStore, model: Any, origin: Origin) -> Origin:
    """The origin under which the store keeps this model's clips."""
    return store.for_weights(origin, weights) if (weights := _weights_hash(model)) else origin


def _weights_hash(model: Any) -> str | None:
    """Its file is read once for each loading."""
    if (file := model_file(model)) is not None and model.model not in _WEIGHTS:
        _WEIGHTS[model.model] = file_hash(file)
    return _WEIGHTS.get(model.model)
