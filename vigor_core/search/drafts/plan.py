"""When drafts are judged, and how many go on."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from ...util.errors import VigorError
from ...util.words import counted, typed_words
from ..steps import MOST_CANDIDATES

DEFAULT_SEEDS, MOST_SEEDS = 12, 64
DEFAULT_LOOK_AHEAD = 2
DEFAULT_VARIATION = 0.3
AUTO = "auto"
_CHECKPOINTS = (10, 30)  # Per cent of the steps.
_FIRST_KEEP = 0.25  # As a share of the seeds.
_STEPS_LEFT_FOR_EACH_LOOK = 4


@dataclass(frozen=True)
class Checkpoint:
    step: int
    """How many steps are done when its drafts are judged."""
    keep: int


@dataclass(frozen=True)
class DraftPlan:
    """It is also the search's `Layout`: a block ends at each checkpoint, where the expert changes, and at the end."""

    steps: int
    seeds: int
    checkpoints: tuple[Checkpoint, ...] = ()
    look_ahead: int = DEFAULT_LOOK_AHEAD
    """The most extra steps that sharpen a draft."""
    children: int = 1
    """How many versions of each kept draft go on. All but one get fresh noise."""
    switch: int | None = None
    """The step at which a second expert takes over."""
    variation: float = DEFAULT_VARIATION
    """The share of a branch's noise that is fresh."""
    fewest_to_score = 1

    def __post_init__(self) -> None:
        at = [checkpoint.step for checkpoint in self.checkpoints]
        if any(a >= b for a, b in pairwise([0, *at, self.steps])):
            raise VigorError(
                f"The checkpoints are at steps {', '.join(map(str, at))}, and there are {counted(self.steps, 'step')}. "
                f"List rising numbers from 1 to {self.steps - 1}, or type {AUTO}."
            )
        if (most := self.most_drafts) > MOST_CANDIDATES:
            raise VigorError(
                f"These settings can make {most} drafts at once, and the limit is {MOST_CANDIDATES}. "
                "Lower seeds, keep or children."
            )

    @classmethod
    def of(
        cls,
        steps: int,
        seeds: int = DEFAULT_SEEDS,
        checkpoints: str = AUTO,
        keep: str = AUTO,
        look_ahead: int = DEFAULT_LOOK_AHEAD,
        children: int = 1,
        switch: int | None = None,
        variation: float = DEFAULT_VARIATION,
    ) -> "DraftPlan":
        """From lists as people type them."""
        at, kept = read_numbers(_in_steps(checkpoints, steps), "checkpoints"), read_numbers(keep, "keep")
        if at is None:
            at = steps_at(_CHECKPOINTS, steps)
        if kept is None:
            first = seeds * _FIRST_KEEP
            kept = [max(round(first ** (1 - index / max(len(at) - 1, 1))), 1) for index in range(len(at))]
        if len(kept) == 1 or not at:
            kept = kept[:1] * len(at)
        if len(kept) != len(at):
            raise VigorError(
                f"There are {counted(len(at), 'checkpoint')}, and keep has {counted(len(kept), 'number')}. "
                f"Give one number for each checkpoint, or type {AUTO}."
            )
        return cls(steps, seeds, tuple(map(Checkpoint, at, kept)), look_ahead, children, switch, variation)

    @cached_property
    def ends(self) -> tuple[int, ...]:
        """The step at which each block ends."""
        return tuple(
            sorted({*(checkpoint.step for checkpoint in self.checkpoints), self.switch or self.steps, self.steps})
        )

    @property
    def blocks(self) -> int:
        return len(self.ends)

    def position(self, blocks: int) -> int:
        return self.ends[blocks - 1] if blocks else 0

    def looks_from(self, step: int) -> list[int]:
        """The later steps whose noise levels a draft visits, in long strides, for a sharper prediction.

        They are too few to cost much beside the steps that are left, and stay with the expert that is loaded.
        """
        if all(checkpoint.step != step for checkpoint in self.checkpoints):
            return []
        last_done, end = step - 1, self.switch if self.switch and step <= self.switch else self.steps
        count = min(self.look_ahead, (self.steps - step) // _STEPS_LEFT_FOR_EACH_LOOK, end - step)
        reach = min((self.steps - last_done) * count / (count + 1), end - step)
        return [last_done + round(reach * number / count) for number in range(1, count + 1)]

    @property
    def most_drafts(self) -> int:
        """At once. Those that cannot be judged go on beside the children of those that can."""
        count = self.seeds
        for checkpoint in self.checkpoints:
            count += min(count, checkpoint.keep) * (self.children - 1)
        return count

    def drafts(self) -> list[int]:
        """How many reach each checkpoint, and then the end, if all can be judged."""
        counts = [self.seeds]
        for checkpoint in self.checkpoints:
            counts.append(min(counts[-1], checkpoint.keep) * self.children)
        return counts

    def round_costs(self) -> list[int]:
        """The steps that are computed on the way to each checkpoint, and then to the end."""
        stops = pairwise([0, *(checkpoint.step for checkpoint in self.checkpoints), self.steps])
        return [
            count * (stop - start + len(self.looks_from(stop)))
            for count, (start, stop) in zip(self.drafts(), stops, strict=True)
        ]

    @property
    def cost(self) -> int:
        return sum(self.round_costs())


def steps_at(percents: Sequence[int], steps: int) -> list[int]:
    """The distinct steps that first reach these parts of a schedule, before its end."""
    return sorted({math.ceil(percent * steps / 100) for percent in percents} - {steps})


def _in_steps(text: str, steps: int) -> str:
    """With each part of the schedule, such as 30%, as its step."""
    return re.sub(r"(?<![\d.])(\d{1,3})\s*%", lambda found: f"{math.ceil(int(found[1]) * steps / 100)} ", text)


def read_numbers(text: str, name: str) -> list[int] | None:
    """None for `auto`, or for nothing at all."""
    words = typed_words(text)
    if words in ([], [AUTO]):
        return None
    if words == ["none"] and name == "checkpoints":
        return []
    if not all(word.isdecimal() and 0 < len(word) < 6 and int(word) for word in words):
        raise VigorError(f"{name} is '{text[:40]}'. List whole numbers from 1 up, such as 3, 8, or type {AUTO}.")
    return list(map(int, words))
