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
    hashes: set[str]

    @classmethod
    def on(cls, model: Any, hidden: Any) -> "Loras":
        """Those that the graph names before the running node's `model`, and the last one loaded, which may be wired."""
        names, wire = list[str](), hidden.dynprompt.get_node(hidden.unique_id)["inputs"].get("model")
        while is_wire(wire):
            inputs = hidden.dynprompt.get_node(wire[0])["inputs"]
            if isinstance(inputs.get("lora_name"), str) and inputs.get("strength_model") != 0:
                names.insert(0, inputs["lora_name"])
            wire = inputs.get("model")
        records = [record_of(Path(path)) for name in names if (path := folder_paths.get_full_path("loras", name))]
        if (last := record_in(model.get_attachment("lora_metadata") or {})) and last not in records:
            names, records = [*names, last.get("file", "a LoRA")], [*records, last]
        stores = list(folder_of("output").glob("vigor/stores/*"))
        return cls(names, set().union(*(trained_hashes(record, stores) for record in records)))

    def trained_on(self, prompts: Sequence[Prompt]) -> frozenset[str]:
        """The ids of those among these prompts."""
        return frozenset(each.id for each in prompts if self.hashes & {prompt_hash(each.text), prompt_hash(each.scene)})
