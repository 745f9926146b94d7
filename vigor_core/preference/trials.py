"""Tell the prompts of a quick trial run from those of the real one."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from ..store.entries import Entry

_REAL_RUN = 0.1  # The real run is the costliest that holds this share of the prompts. One huge clip is not it.


@dataclass(frozen=True, slots=True)
class Effort:
    """What went into a clip."""

    model: str
    size: int
    steps: int | None

    @classmethod
    def of(cls, entry: Entry) -> "Effort":
        return cls(entry.origin.model, math.prod(entry.latent_shape or ()), entry.origin.details.get("steps"))


def trials_among(efforts: Mapping[str, Effort]) -> list[str]:
    """The prompts whose clips have under half the size, or under half the steps, of their model's real run."""
    by_model = defaultdict(list)
    for effort in efforts.values():
        by_model[effort.model].append(effort)

    def real(values: list[int]) -> int:
        return sorted(values, reverse=True)[int(_REAL_RUN * len(values))] if values else 0

    sizes = {model: real([each.size for each in own]) for model, own in by_model.items()}
    steps = {model: real([each.steps for each in own if each.steps]) for model, own in by_model.items()}
    return [
        prompt
        for prompt, effort in efforts.items()
        if 2 * effort.size < sizes[effort.model] or 2 * (effort.steps or math.inf) < steps[effort.model]
    ]
