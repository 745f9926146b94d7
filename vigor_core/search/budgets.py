"""The settings of the paper's Fig. 4: each search method at each budget."""

import math
from dataclasses import dataclass

from ..util.errors import VigorError
from .steps import METHODS, MOST_CANDIDATES, Method


@dataclass(frozen=True)
class Plan:
    method: Method | None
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


def plans(methods: str, budgets: str) -> list[Plan]:
    """From lists as people type them. The plain rollout comes first, as the baseline, and then the cheapest."""
    names, numbers = (text.lower().replace(",", " ").replace(";", " ").split() for text in (methods, budgets))
    if not names or not set(names) <= set(METHODS):
        raise VigorError(f"The methods are '{methods}'. List some of {', '.join(METHODS)}.")
    if not numbers or not all(number.isdecimal() and 1 <= int(number) <= MOST_CANDIDATES for number in numbers):
        raise VigorError(
            f"The budgets are '{budgets}'. List whole numbers from 1 to {MOST_CANDIDATES}, such as 1, 4, 9."
        )
    searched = sorted(set(map(int, numbers)) - {1})
    return [Plan(None, 1), *(Plan(method, budget) for budget in searched for method in METHODS if method in names)]
