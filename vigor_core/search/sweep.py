"""The paper's Fig. 4: search each prompt with each method and budget, into a candidate store."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from ..reward.protocol import RewardModel
from ..store.candidates import CandidateStore
from ..store.entries import Generated, Origin, Prompt
from ..store.filling import Tally, fill_store
from ..util.progress import Progress, silent, with_progress
from .budgets import SweepPoint

Search = Callable[[SweepPoint, Prompt, int], Generated]
"""Searches from a seed, and gives the winner."""


def sweep(
    store: CandidateStore,
    prompts: Sequence[Prompt],
    plans: Sequence[SweepPoint],
    seed: int,
    model: RewardModel,
    origin_of: Callable[[SweepPoint, dict[str, Any]], Origin],
    search: Search,
    progress: Progress = silent,
) -> Iterator[tuple[SweepPoint, Origin, Tally]]:
    """Fill the store for each plan in turn. `origin_of` names a plan's clips, given these details.

    Plans that are the same search share their clips.
    """

    def prepare(plan: SweepPoint, prompt: Prompt, seeds: Sequence[int]) -> Callable[[int], Generated]:
        return partial(search, plan, prompt)

    for plan, step in with_progress(plans, progress):
        same = plan.simplest
        details = {"series": same.method or "", "budget": same.budget, "chosen_by": model.name if same.method else ""}
        origin = origin_of(same, details)
        yield plan, origin, fill_store(store, prompts, [seed], origin, partial(prepare, same), model, step)
