"""The LoRAs on a model: their files, and the prompts that they were trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import folder_paths

from ...vigor_core.store.entries import Prompt
from ...vigor_core.training.lora_record import prompt_hash, record_in, record_of, trained_hashes
from .folders import folder_of
from .graph import is_wire


@dataclass(frozen=True)
class Loras:
    names: list[str]
    records: list[dict[str, Any]]
    """Of those that this pack trained."""

    @classmethod
    def on(cls, hidden: Any, **models: Any) -> "Loras":
        """For these inputs of the running node: those that the graph names, and the last, which may be wired."""
        names, records = list[str](), list[dict[str, Any]]()
        for socket, model in models.items():
            own = _named_before(hidden.dynprompt, hidden.dynprompt.get_node(hidden.unique_id)["inputs"].get(socket))
            names += own
            records += [record_of(Path(path)) for name in own if (path := folder_paths.get_full_path("loras", name))]
            if (last := record_in((model and model.get_attachment("lora_metadata")) or {})) and last not in records:
                names.append(last.get("file", "a LoRA"))
                records.append(last)
        return cls(names, records)

    @property
    def details(self) -> dict[str, Any]:
        """For an origin. The reward that a LoRA learnt from is no evidence for its videos."""
        reward = next((record["reward"] for record in self.records if record.get("reward")), None)
        return {key: value for key, value in (("loras", self.names), ("chosen_by", reward)) if value}

    def trained_on(self, prompts: Sequence[Prompt]) -> frozenset[str]:
        """The ids of those among these prompts."""
        stores = list(folder_of("output").glob("vigor/stores/*"))
        hashes = set().union(*(trained_hashes(record, stores) for record in self.records))
        return frozenset(each.id for each in prompts if hashes & {prompt_hash(each.text), prompt_hash(each.scene)})


def _named_before(graph: Any, wire: Any) -> list[str]:
    names: list[str] = []
    while is_wire(wire):
        inputs = graph.get_node(wire[0])["inputs"]
        if isinstance(inputs.get("lora_name"), str) and inputs.get("strength_model") != 0:
            names.insert(0, inputs["lora_name"])
        wire = inputs.get("model")
    return names
