"""Means and win rates, with 95% confidence intervals."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

ByPrompt = Mapping[str, Sequence[float]]
FAILED = math.nan
"""Stands for a clip that is to blame for having no value."""


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float | None
    high: float | None
    """None if there is only one sample."""
    samples: int


def mean_estimate(values: ByPrompt) -> Estimate | None:
    """Student's t over the prompts' means, since one prompt's clips are alike. With one prompt, over its clips."""
    from scipy.stats import sem, t

    samples = [float(np.mean(each)) for each in values.values()] if len(values) != 1 else next(iter(values.values()))
    if len(samples) < 2:
        return Estimate(samples[0], None, None, 1) if samples else None
    mean = float(np.mean(samples))
    reach = float(t.interval(0.95, len(samples) - 1)[1] * sem(samples))
    return Estimate(mean, mean - reach, mean + reach, len(samples))


def prompt_results(values: ByPrompt, baseline: ByPrompt, better: int) -> list[int]:
    """For each shared prompt: 1 for a win, 0 for a tie and -1 for a loss. Fewer failures win, and then the mean."""

    def standing(own: Sequence[float]) -> tuple[float, float]:
        measured = [value for value in own if not math.isnan(value)]
        return len(measured) / len(own), better * float(np.mean(measured)) if measured else 0.0

    standings = ((standing(values[key]), standing(baseline[key])) for key in values.keys() & baseline.keys())
    return [(own > other) - (own < other) for own, other in standings]


def win_rate(values: ByPrompt, baseline: ByPrompt, better: int) -> Estimate | None:
    """The share of the shared prompts that are won, with Wilson's interval. A tie counts half."""
    from scipy.stats import binomtest

    if not better or not (results := prompt_results(values, baseline, better)):
        return None
    wins = (sum(results) + len(results)) / 2
    # Half a win is rounded outwards, which widens the interval.
    fewer, more = (
        binomtest(whole(wins), len(results)).proportion_ci(method="wilson") for whole in (math.floor, math.ceil)
    )
    return Estimate(wins / len(results), float(fewer.low), float(more.high), len(results))
