"""The search over drafts, as rounds of the one algorithm."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from ...reward.passing import passes
from ...util.errors import VigorError
from ...util.progress import Progress, silent, sub_progress
from .. import steps
from ..beam import Beam, Path
from ..generator import DraftGenerator
from .plan import DraftPlan
from .scoring import DraftScorer
from .seed_paths import DraftSeedPath


def start_drafts(generator: DraftGenerator, plan: DraftPlan, seed: int, only: DraftSeedPath | None = None) -> Beam:
    """With `only`, the plan must be that seed path's own."""
    return steps.start(generator, seed, plan.seeds, only.seeds(plan) if only else ())


def search_drafts(
    beam: Beam,
    plan: DraftPlan,
    scorer: DraftScorer,
    good_enough: float | None = None,
    rounds: int | None = None,
    progress: Progress = silent,
    watch: steps.Watcher | None = None,
) -> Beam:
    """The finished takes, best first. With `rounds`, it stops at that checkpoint and gives the drafts that would go on.

    A checkpoint's drafts are all denoised before any is decoded, and the first expert ends its work before the second
    begins. Finished takes are decoded one by one, so that `good_enough` or a Cancel can end the last round.
    """
    checkpoints = () if beam.replay else plan.checkpoints
    costs = [1] if beam.replay else plan.round_costs()[:rounds]
    shares = pairwise(cost / sum(costs) for cost in accumulate(costs, initial=0))
    bars = [sub_progress(progress, *share) for share in shares]
    for checkpoint, bar in zip(checkpoints, bars, strict=False):
        beam = _denoised(beam, plan, plan.ends.index(checkpoint.step) + 1, sub_progress(bar, 0, 0.7))
        beam = _readable(steps.score(beam, scorer, sub_progress(bar, 0.7, 1), watch))
        beam = steps.keep(beam, checkpoint.keep, spare_unjudged=True)
    if len(bars) <= len(checkpoints):
        return beam

    def is_enough(finished: Sequence[Path]) -> bool:
        return good_enough is not None and passes(finished[-1].windows[-1].score, good_enough)

    last_start = plan.position(plan.blocks - 1)
    before = (last_start - plan.position(beam.blocks)) / (plan.steps - plan.position(beam.blocks))
    beam = _denoised(beam, plan, plan.blocks - 1, sub_progress(bars[-1], 0, before))
    last = steps.Round(1, _child_counts(beam, plan), steps.MOST_CANDIDATES, is_enough)
    return _readable(steps.run_round(beam, scorer, last, sub_progress(bars[-1], before, 1), watch))


def _denoised(beam: Beam, plan: DraftPlan, blocks: int, progress: Progress) -> Beam:
    """Every path, to the end of so many blocks."""
    first = beam.blocks
    for index in range(first, blocks):
        share = [(at - first) / (blocks - first) for at in (index, index + 1)]
        beam = steps.branch(beam, _child_counts(beam, plan), 1, sub_progress(progress, *share))
    return beam


def _child_counts(beam: Beam, plan: DraftPlan) -> list[int]:
    """Only a draft that has just been judged and kept is worth several versions."""
    return [plan.children if path.judged and path.scored_blocks == path.blocks else 1 for path in beam.paths]


def _readable(beam: Beam) -> Beam:
    scores = [path.windows[-1].score for path in beam.paths]
    if all(score.status == "unreadable" for score in scores):
        raise VigorError(f"The model gives no usable video. {scores[0].message}")
    return beam
