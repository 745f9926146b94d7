"""Tell the prompts of a quick trial run from those of the real one."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from ..store.entries import Entry

# From these on, a clip is never a trial. The size is that of 832x480 and 25 frames, in latent values.
_REAL_SIZE, _REAL_STEPS = 16 * 7 * 60 * 104, 10


@dataclass(frozen=True, slots=True)
class GenerationCost:
    """What went into a clip."""

    model: tuple[str, ...]
    """With its LoRAs, since one may distil it to four steps."""
    size: int
    steps: int | None

    @classmethod
    def of(cls, entry: Entry) -> "GenerationCost":
        model = entry.origin.model, *entry.origin.details.get("loras", ())
        return cls(model, math.prod(entry.latent_shape or ()), entry.origin.details.get("steps"))


def trials_among(costs: Mapping[str, GenerationCost]) -> list[str]:
    """The prompts whose clips are small or have few steps, and under half of what their model's real run has."""
    by_model = defaultdict(list)
    for cost in costs.values():
        by_model[cost.model].append(cost)

    def real(values: list[int]) -> int:
        """The second largest, since one huge clip is no run."""
        return min(sorted(values)[-2:], default=0)

    sizes = {model: real([each.size for each in own]) for model, own in by_model.items()}
    steps = {model: real([each.steps for each in own if each.steps]) for model, own in by_model.items()}
    return [
        prompt
        for prompt, cost in costs.items()
        if cost.size < min(sizes[cost.model] / 2, _REAL_SIZE)
        or (cost.steps or math.inf) < min(steps[cost.model] / 2, _REAL_STEPS)
    ]
