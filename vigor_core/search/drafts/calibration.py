"""How early does a model's draft predict its finished take? Finish every seed, and compare the rankings."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from scipy.stats import spearmanr

from ...util.errors import VigorError
from ...util.progress import Progress, silent
from ..beam import Beam, Candidate
from ..steps import Watcher
from .plan import Checkpoint, DraftPlan, steps_at
from .scoring import DraftScorer
from .search import search_drafts

FEWEST_SEEDS = 6
_PROBES = (10, 20, 30, 50)  # Per cent of the steps.
_AS_GOOD = 0.02  # Encoding a video again moves its reward by this much.
_LEAST_AGREEMENT, _CHANCE = 0.5, 0.05


@dataclass(frozen=True)
class Outcome:
    """What a plan would have done with the seeds that were measured."""

    plan: DraftPlan
    rank: int
    """Of its pick among the finished takes, from 1."""
    reward: float
    time_saved: float
    """As a share of the time that finishing every seed takes."""


@dataclass(frozen=True)
class Agreement:
    step: int
    judged: int
    correlation: float | None
    """Spearman's, of the judged drafts' rewards with their takes'. None if they are too few, or all alike."""
    is_reliable: bool
    outcome: Outcome
    """Of this checkpoint alone, keeping one draft more than it took to find the best take."""


@dataclass(frozen=True)
class Calibration:
    seeds: int
    best_reward: float
    agreements: tuple[Agreement, ...]
    current: Outcome
    """Of the user's settings, without branching."""

    @property
    def recommended(self) -> Outcome | None:
        useful = [each.outcome for each in self.agreements if each.is_reliable and each.outcome.time_saved > 0]
        return max(useful, key=lambda outcome: outcome.time_saved, default=None)

    def __str__(self) -> str:
        def line(each: Agreement) -> str:
            judged = f"Step {each.step}: {each.judged} of {self.seeds} drafts judged"
            if each.correlation is None:
                return f"{judged}, too few or too alike to compare."
            if not each.is_reliable:
                return f"{judged}, agreement {each.correlation:.2f}, which is too weak to rely on."
            keeping = f"Keeping {each.outcome.plan.checkpoints[0].keep} finds the best take"
            return f"{judged}, agreement {each.correlation:.2f}. {keeping}, and {_saving(each.outcome)}."

        if best := self.recommended:
            (checkpoint,) = best.plan.checkpoints
            advice = (
                f"Recommended: checkpoints {checkpoint.step}, keep {checkpoint.keep}. That {_saving(best)}. "
                "It rests on one shot, so check it on another."
            )
        elif any(each.is_reliable for each in self.agreements):
            advice = (
                "The drafts predicted their takes, but judging them took longer than it saved. Connect a tiny decoder "
                "to scoring_vae, or set checkpoints to none."
            )
        else:
            advice = (
                "No checkpoint predicted these takes beyond doubt. Set checkpoints to none, which finishes "
                "every seed, or calibrate with more seeds or later checkpoints."
            )
        current = (
            f"Your settings would have picked the take of rank {self.current.rank} of {self.seeds} (reward "
            f"{self.current.reward:.2f}; the best has {self.best_reward:.2f}). That {_saving(self.current)}."
        )
        legend = "Agreement is 1 if the drafts rank as their finished takes do, and 0 if by chance."
        return "\n".join([advice, current, *map(line, self.agreements), legend])


def calibration_plan(plan: DraftPlan) -> DraftPlan:
    """It looks at the plan's own checkpoints and at some more, and drops nothing."""
    if plan.seeds < FEWEST_SEEDS:
        raise VigorError(f"Calibration compares rankings, which needs {FEWEST_SEEDS} seeds or more. Raise seeds.")
    at = sorted({*steps_at(_PROBES, plan.steps), *(checkpoint.step for checkpoint in plan.checkpoints)})
    return replace(plan, checkpoints=tuple(Checkpoint(step, plan.seeds) for step in at), children=1)


def calibrate(
    beam: Beam, plan: DraftPlan, scorer: DraftScorer, progress: Progress = silent, watch: Watcher | None = None
) -> tuple[Beam, Calibration]:
    """`plan` is the user's. The beam's generator has its `calibration_plan`."""
    probing, started = calibration_plan(plan), time.perf_counter()
    beam = search_drafts(beam, probing, scorer, progress=progress, watch=watch)
    denoising = time.perf_counter() - started - sum(candidate.seconds for candidate in beam.tree)
    return beam, Measurements(beam.tree, probing, denoising / probing.cost).calibration(plan)


class Measurements:
    """Every seed's reward at every checkpoint, from which any plan's outcome follows."""

    def __init__(self, tree: Sequence[Candidate], probing: DraftPlan, seconds_for_a_step: float) -> None:
        self._probing, self._seconds_for_a_step = probing, seconds_for_a_step
        self._at = {(probing.position(each.blocks), each.seeds[0]): each for each in tree}
        self._seeds = list(dict.fromkeys(each.seeds[0] for each in tree))
        self._final = {seed: self._reward(probing.steps, seed) for seed in self._seeds}

    def calibration(self, plan: DraftPlan) -> Calibration:
        agreements = tuple(self._agreement(checkpoint.step) for checkpoint in self._probing.checkpoints)
        return Calibration(len(self._seeds), max(self._final.values()), agreements, self._outcome(plan))

    def _reward(self, step: int, seed: int) -> float:
        return self._at[step, seed].reward or 0.0

    def _ranked(self, step: int, seeds: Sequence[int]) -> list[int]:
        """Those that can be judged at this step, best first."""
        judged = (seed for seed in seeds if self._at[step, seed].judged)
        return sorted(judged, key=lambda seed: -self._reward(step, seed))

    def _agreement(self, step: int) -> Agreement:
        ranked = self._ranked(step, self._seeds)
        drafts, takes = [self._reward(step, seed) for seed in ranked], [self._final[seed] for seed in ranked]
        correlation, is_reliable = None, False
        if len(ranked) >= FEWEST_SEEDS and len(set(drafts)) > 1 and len(set(takes)) > 1:
            found = spearmanr(drafts, takes, alternative="greater")
            correlation = float(found.statistic)
            chance = _CHANCE / len(self._probing.checkpoints)  # Each checkpoint is another chance to be fooled.
            takes_are_judged = len(self._ranked(self._probing.steps, ranked)) > len(ranked) / 2
            is_reliable = bool(correlation >= _LEAST_AGREEMENT and found.pvalue < chance and takes_are_judged)
        good = max(takes, default=0.0) - _AS_GOOD
        needed = next((place for place, reward in enumerate(takes, 1) if reward >= good), 0)
        alone = replace(self._probing, checkpoints=(Checkpoint(step, min(needed + 1, len(self._seeds))),))
        return Agreement(step, len(ranked), correlation, is_reliable, self._outcome(alone))

    def _outcome(self, plan: DraftPlan) -> Outcome:
        alive, seconds, done = self._seeds, 0.0, 0
        for checkpoint in plan.checkpoints:
            seconds += self._seconds(
                alive, checkpoint.step, checkpoint.step - done + len(plan.looks_from(checkpoint.step))
            )
            dropped, done = self._ranked(checkpoint.step, alive)[checkpoint.keep :], checkpoint.step
            alive = [seed for seed in alive if seed not in dropped]
        seconds += self._seconds(alive, plan.steps, plan.steps - done)
        reward = max(self._final[seed] for seed in alive)
        rank = 1 + sum(other > reward for other in self._final.values())
        return Outcome(plan, rank, reward, 1 - seconds / self._seconds(self._seeds, plan.steps, plan.steps))

    def _seconds(self, seeds: Sequence[int], step: int, computed: int) -> float:
        """To compute so many steps for each seed, and then to decode and score it at this step."""
        return sum(computed * self._seconds_for_a_step + self._at[step, seed].seconds for seed in seeds)


def _saving(outcome: Outcome) -> str:
    return f"saves {outcome.time_saved:.0%} of the time" if outcome.time_saved > 0.005 else "saves no time"
