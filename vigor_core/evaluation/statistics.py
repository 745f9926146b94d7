"""Means and win rates, with 95% confidence intervals."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

ByPrompt = Mapping[str, Sequence[float]]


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


def win_rate(values: ByPrompt, baseline: ByPrompt, better: int) -> Estimate | None:
    """The share of the shared prompts on which the mean is better, with Wilson's interval. A tie counts half."""
    from scipy.stats import binomtest

    shared = values.keys() & baseline.keys()
    if not shared or not better:
        return None
    wins = sum((1 + better * np.sign(np.mean(values[key]) - np.mean(baseline[key]))) / 2 for key in shared)
    # Half a win is rounded outwards, which widens the interval.
    fewer, more = (
        binomtest(whole(wins), len(shared)).proportion_ci(method="wilson") for whole in (math.floor, math.ceil)
    )
    return Estimate(float(wins / len(shared)), float(fewer.low), float(more.high), len(shared))
