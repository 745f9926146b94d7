"""The paper's Fig. 4: search each prompt with each method and budget, into a candidate store."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from ..store.candidates import CandidateStore
from ..store.entries import Generated, Origin, Prompt
from ..store.filling import Tally, fill_store
from ..util.progress import Progress, silent, with_progress
from . import steps
from .budgets import Plan
from .generator import Block, Generator
from .scoring import Scorer

Prepare = Callable[[Prompt], tuple[Generator, Callable[[Block], Generated]]]
"""Gives a prompt's generator, and the function that decodes a path from its last block."""


def sweep(
    store: CandidateStore,
    prompts: Sequence[Prompt],
    plans: Sequence[Plan],
    seed: int,
    scorer: Scorer,
    origin_of: Callable[[Plan, dict[str, Any]], Origin],
    prepare: Prepare,
    progress: Progress = silent,
    searching: Progress = silent,
) -> Iterator[tuple[Origin, Tally]]:
    """Fill the store for each plan in turn. `origin_of` names a plan's clips, given these details.

    `progress` follows the whole sweep, and `searching` each clip.
    """

    def searcher(plan: Plan, prompt: Prompt) -> Callable[[int], Generated]:
        generator, decode = prepare(prompt)

        def search(seed: int) -> Generated:
            beam = steps.start(generator, seed)
            if plan.method:
                beam = steps.search(beam, scorer, plan.method, plan.paths, plan.children, progress=searching)
            tip = steps.finish(beam, searching).paths[0].tip
            assert tip is not None
            return decode(tip)

        return search

    for plan, step in with_progress(plans, progress):
        details = {
            "series": plan.method or "",
            "budget": plan.budget,
            "chosen_by": scorer.model.name if plan.method else "",
        }
        origin = origin_of(plan, details)
        yield origin, fill_store(store, prompts, [seed], origin, partial(searcher, plan), scorer.model, step)
