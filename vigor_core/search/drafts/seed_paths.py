"""All that decides a take besides the model, the prompt and the sampler, as text: "6, step 4: 1322, variation 0.3"."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...util.errors import VigorError
from ..report import read_seed_path
from .plan import DEFAULT_VARIATION, Checkpoint, DraftPlan

_BRANCH = re.compile(r"step\s*(\d{1,5})\s*:\s*(\d+)", re.IGNORECASE)
_VARIATION = re.compile(r"variation\s*(1(?:\.0*)?|0?\.\d+)", re.IGNORECASE)


@dataclass(frozen=True)
class DraftSeedPath:
    seed: int
    branches: tuple[tuple[int, int], ...] = ()
    """Each step at which the take got fresh noise, with the seed of that."""
    variation: float = DEFAULT_VARIATION

    @classmethod
    def of(cls, seeds: Sequence[int], plan: DraftPlan) -> "DraftSeedPath":
        """From a path's seed for each block."""
        branches = tuple((plan.position(index), seed) for index, seed in enumerate(seeds) if seed != seeds[0])
        return cls(seeds[0], branches, plan.variation)

    @classmethod
    def read(cls, text: str) -> "DraftSeedPath | None":
        """None if the text is empty."""
        if not text.strip():
            return None
        branches, variation = _BRANCH.findall(text), _VARIATION.search(text)
        seeds = read_seed_path(_VARIATION.sub("", _BRANCH.sub("", text)))
        if len(seeds) != 1 or bool(branches) != bool(variation):
            raise VigorError(
                f"'{text[:60]}' is not the seed path of a draft. Enter one seed, or copy the whole seed path from the "
                "report of Search Drafts. Clear it to search."
            )
        steps = tuple((int(step), read_seed_path(seed)[0]) for step, seed in branches)
        return cls(seeds[0], steps, float(variation[1]) if variation else DEFAULT_VARIATION)

    def __str__(self) -> str:
        branches = [f"step {step}: {seed}" for step, seed in self.branches]
        return ", ".join([str(self.seed), *branches, *([f"variation {self.variation:g}"] if branches else [])])

    def plan(self, steps: int, switch: int | None) -> DraftPlan:
        """The plan that makes only this take."""
        if any(not 0 < step < steps for step, _ in self.branches):
            raise VigorError(
                f"The seed path branches after the last of these {steps} steps. Use the steps that made it."
            )
        checkpoints = tuple(Checkpoint(step, 1) for step, _ in self.branches)
        return DraftPlan(steps, 1, checkpoints, look_ahead=0, switch=switch, variation=self.variation)

    def seeds(self, plan: DraftPlan) -> list[int]:
        return [dict(self.branches).get(plan.position(index), self.seed) for index in range(plan.blocks)]
