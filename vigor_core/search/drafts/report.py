"""What a search over drafts will do, and what it did, in words."""

from collections import Counter

from ...util.words import counted
from ..beam import Beam
from .plan import DraftPlan
from .seed_paths import DraftSeedPath


def plan_summary(beam: Beam, plan: DraftPlan, until_pick: bool = False) -> str:
    if beam.replay:
        return f"Making only seed {DraftSeedPath.of(beam.paths[0].seeds, plan)}."
    *drafts, takes = plan.drafts()
    looks = [
        f"{counted(count, 'draft')} at step {each.step}" for count, each in zip(drafts, plan.checkpoints, strict=True)
    ]
    if until_pick:
        return f"Making {looks[0]}, for you to pick from."
    stages = ", then ".join([*looks, counted(takes, "finished take")])
    return (
        f"Making {stages}: the steps of {plan.cost / plan.steps:.1f} plain takes, or more if drafts cannot be judged."
    )


def result_summary(beam: Beam, plan: DraftPlan) -> str:
    best = beam.paths[0]
    if beam.remaining:
        return "These are drafts. Play them, press Finish this one on your choice, and run again."
    score = best.windows[-1].score
    found = f"Seed {DraftSeedPath.of(best.seeds, plan)} gives a take that is {score.full_label}. {score.reason}".strip()
    if beam.replay:
        return f"{found}\nOnly this seed was made. Clear seed_path, or disconnect replay, to search again."
    unjudged = Counter(plan.position(each.blocks) for each in beam.tree if not each.judged)
    lines = [
        f"{counted(unjudged[each.step], 'draft')} could not be judged at step {each.step}, and went on."
        for each in plan.checkpoints
        if unjudged[each.step]
    ]
    if len(beam.paths) < plan.drafts()[-1] and not lines:
        lines.append("A take was good enough, so the others were not finished.")
    takes = steps_computed(beam, plan) / plan.steps
    return "\n".join(
        [found, f"Trying {counted(plan.seeds, 'seed')} took the steps of {takes:.1f} plain takes.", *lines]
    )


def steps_computed(beam: Beam, plan: DraftPlan) -> int:
    """On the way to every candidate that was scored. Takes that `good_enough` made needless are left out."""
    ends = {candidate.id: plan.position(candidate.blocks) for candidate in beam.tree}
    return sum(
        ends[each.id] - ends.get(each.parent or "", 0) + len(plan.looks_from(ends[each.id])) for each in beam.tree
    )
