"""The settings of the paper's Fig. 4: each search method at each budget."""

import math
from dataclasses import dataclass
from typing import Literal

from ..util.errors import VigorError
from ..util.words import typed_words
from .drafts.plan import MOST_SEEDS, DraftPlan
from .methods import METHODS, Method
from .steps import MOST_CANDIDATES

SweptMethod = Method | Literal["drafts"]
_WITHOUT_BLOCKS: tuple[SweptMethod, ...] = ("sos", "drafts")


@dataclass(frozen=True)
class SweepPoint:
    method: SweptMethod | None
    """None for a budget of 1, at which every method is the plain rollout."""
    budget: int

    @property
    def label(self) -> str:
        return f"{self.method}, budget {self.budget}" if self.method else "no search"

    @property
    def paths(self) -> int:
        """A beam is as square as the budget allows: 4 is 2x2, and 8 is 2 paths of 4 children."""
        if self.method == "beam":
            return max(side for side in range(1, math.isqrt(self.budget) + 1) if self.budget % side == 0)
        return self.budget if self.method == "sos" else 1

    @property
    def children(self) -> int:
        return self.budget // self.paths

    @property
    def simplest(self) -> "SweepPoint":
        """The same search under its plainest name. A beam of prime budget has one path, so it is Search on Path."""
        return SweepPoint("sop", self.budget) if self.method == "beam" and self.paths == 1 else self

    def for_drafts(self, steps: int, switch: int | None) -> DraftPlan:
        """Drafts get the default settings, with as many seeds as the budget pays for."""
        if self.method != "drafts":
            return DraftPlan(steps, self.budget, switch=switch)
        fewest_first = (DraftPlan.of(steps, seeds, switch=switch) for seeds in range(1, MOST_SEEDS + 1))
        return [plan for plan in fewest_first if plan.seeds == 1 or plan.cost <= self.budget * steps][-1]


def plans(methods: str, budgets: str, causal: bool = True) -> list[SweepPoint]:
    """From lists as people type them. The plain rollout comes first, as the baseline, and then the cheapest."""
    names, numbers, possible = typed_words(methods), typed_words(budgets), METHODS if causal else _WITHOUT_BLOCKS
    if not names or not set(names) <= set(possible):
        raise VigorError(
            f"The methods are '{methods}', and the model is {'' if causal else 'not '}causal. "
            f"List some of {', '.join(possible)}."
        )
    if not numbers or not all(number.isdecimal() and 1 <= int(number) <= MOST_CANDIDATES for number in numbers):
        raise VigorError(
            f"The budgets are '{budgets}'. List whole numbers from 1 to {MOST_CANDIDATES}, such as 1, 4, 9."
        )
    searched = sorted(set(map(int, numbers)) - {1})
    return [
        SweepPoint(None, 1),
        *(SweepPoint(method, budget) for budget in searched for method in possible if method in names),
    ]
