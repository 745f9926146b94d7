"""All that a run needs to go on, and its checkpoint file."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from ..preference.pairs import Pairs
from ..preference.trials import GenerationCost, trials_among
from ..util.errors import VigorError
from ..util.records import Format
from ..util.tensor_files import read_header, read_tensors, write_tensors

FORMAT = Format(1)
CHECKPOINT = "checkpoint.safetensors"


def _read_record(path: Path) -> dict[str, Any]:
    return FORMAT.decode(read_header(path).metadata.get("vigor", ""), path)


def pairs_of_run(folder: Path, pairs: Pairs) -> Pairs:
    """The pairs that the run in `folder` began with, if these differ only in that their store has changed since."""
    if (folder / CHECKPOINT).exists():
        path = pairs.path.with_name(Path(_read_record(folder / CHECKPOINT)["identity"]["pairs"]).name)
        if path.exists() and ((first := Pairs.load(path)).score, first.rules) == (pairs.score, pairs.rules):
            _check_is_no_trial(folder.name, first.without_deleted_prompts(), pairs)
            return first
    return pairs


def _check_is_no_trial(name: str, first: Pairs, present: Pairs) -> None:
    costs = {
        f"{age} {pair.prompt}": GenerationCost.of(pairs.entries(pair)[0])
        for age, pairs in (("first", first), ("present", present))
        for pair in pairs.training
    }
    if first.training and sum(key.startswith("first") for key in trials_among(costs)) == len(first.training):
        raise VigorError(
            f"'{name}' began on the small videos of a trial, and a run keeps its pairs. Give this run a new name, to "
            "train on the real ones."
        )


def steps_saved(folder: Path) -> int:
    return len(_read_record(folder / CHECKPOINT)["history"]) if (folder / CHECKPOINT).exists() else 0


def prompts_so_far(checkpoint: Path) -> set[str]:
    """The hashes of those that it has trained on, which may have been deleted from the store since."""
    return set(_read_record(checkpoint)["identity"].get("prompts", ())) if checkpoint.exists() else set()


def read_history(path: Path, identity: dict[str, Any]) -> list[dict[str, float]]:
    """The steps that a checkpoint has done. `identity` holds what must not change when a run is resumed."""
    if not path.exists():
        return []
    record = _read_record(path)
    # The weights tell a model, whatever its file is called. Format 1 has only the name.
    by_weights = "weights" in record["identity"] and "weights" in identity
    if by_weights and record["identity"]["weights"] != identity["weights"]:
        raise VigorError(
            f"'{path.parent.name}' holds a run on other weights, from a file named '{record['identity']['model']}'. "
            "Choose that model to resume it, or give this run a new name."
        )
    if "start_from" in identity and record["identity"].get("start_from") != identity["start_from"]:
        name = record["identity"].get("start_from_name")
        first = f"'{name}'" if name else "another LoRA" if record["identity"].get("start_from") else "no LoRA"
        raise VigorError(
            f"'{path.parent.name}' holds a run that started from {first}, and start_from is now another. A run keeps "
            "its start. Give this run a new name to train from the new one, or set start_from back to resume it."
        )
    ignored = ("start_from_name", "prompts", "weights", *(["model"] if by_weights else []))
    if changed := [name for name in identity if name not in ignored and record["identity"].get(name) != identity[name]]:
        was = ", ".join(f"{name} {record['identity'].get(name)}" for name in changed)
        raise VigorError(
            f"'{path.parent.name}' holds a run with {was}. Set that again to resume it, or give this run a new name."
        )
    return record["history"]


@dataclass
class State:
    parameters: dict[str, torch.Tensor]
    optimiser: torch.optim.Optimizer
    scaler: torch.amp.GradScaler
    history: list[dict[str, float]] = field(default_factory=list)
    """One point for each step that is done."""

    def save(self, path: Path, identity: dict[str, Any]) -> None:
        tensors = {f"weight/{name}": weight for name, weight in self.parameters.items()}
        for name, weight in self.parameters.items():
            tensors |= {f"{kind}/{name}": value for kind, value in self.optimiser.state[weight].items()}
        record = FORMAT.encode(identity=identity, history=self.history, scaler=self.scaler.state_dict())
        write_tensors(path, tensors, {"vigor": record})

    def restore(self, path: Path) -> None:
        tensors, metadata = read_tensors(path)
        record = FORMAT.decode(metadata["vigor"], path)
        moments = {}
        for index, (name, weight) in enumerate(self.parameters.items()):
            weight.data.copy_(tensors[f"weight/{name}"])
            if f"step/{name}" in tensors:
                moments[index] = {kind: tensors[f"{kind}/{name}"] for kind in ("step", "exp_avg", "exp_avg_sq")}
        self.optimiser.load_state_dict({**self.optimiser.state_dict(), "state": moments})
        if record["scaler"]:
            self.scaler.load_state_dict(record["scaler"])
        self.history = record["history"]
