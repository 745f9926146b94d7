"""The paper's Fig. 4: search each prompt with each method and budget, into a candidate store."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from ..store.candidates import CandidateStore
from ..store.entries import Generated, Origin, Prompt
from ..store.filling import Tally, fill_store
from ..util.files import short_hash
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
    origin: Origin,
    prepare: Prepare,
    progress: Progress = silent,
    searching: Progress = silent,
) -> Iterator[tuple[Origin, Tally]]:
    """Fill the store for each plan in turn. `origin` stands for the generator's own settings.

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
        # Without a search the reward steers nothing, so that clip is kept when the reward changes.
        steering = (scorer.model.fingerprint, scorer.window) if plan.method else ()
        details = {
            "series": plan.method or "",
            "budget": plan.budget,
            "chosen_by": scorer.model.name if plan.method else "",
        }
        own = replace(origin, label=plan.label, recipe=short_hash(origin.recipe, plan.label, steering), details=details)
        yield own, fill_store(store, prompts, [seed], own, partial(searcher, plan), scorer.model, step)
