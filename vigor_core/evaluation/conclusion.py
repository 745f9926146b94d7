"""Did it help? One sentence for each set, from a measure that did not choose or train it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..util.words import counted
from .columns import Column
from .statistics import ByPrompt, prompt_results

Answer = Literal["better", "worse", "no clear difference", "too few prompts", "not comparable"]

DECIDING = ("keep_ratio", "psnr", "epi", "keep_ratio_30", "sfm_err", "rpx", "splat_psnr")
"""The first that a report has decides. Reward and RPT are not here, since search and training push on them."""
_CHANCE = 0.05
_FEWEST_PROMPTS = 6  # Fewer can all be won by chance more than once in twenty.
_WORTH_FINDING = 0.7  # A set that wins this share of the prompts should be found four times in five.
_FALL, _LEAST_MOTION, _LEAST_SUBJECT_MOTION, _MORE_STILLS = 0.8, 2.0, 0.04, 0.05


@dataclass(frozen=True)
class Conclusion:
    answer: Answer
    sentence: str
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Side:
    """One set's part in a comparison."""

    name: str
    values: Mapping[str, ByPrompt]
    """By column."""
    prompts: Mapping[str, str]
    """For each, the name of one of its clips."""


def conclude(own: Side, base: Side, unbiased: Sequence[Column]) -> Conclusion:
    """`unbiased` are the report's columns that chose neither set's clips."""
    if not own.prompts.keys() & base.prompts.keys():
        mine, theirs = (next(iter(side.prompts.values())) for side in (own, base))
        return Conclusion(
            "not comparable",
            f"{own.name} cannot be compared with {base.name}, since no video shares a prompt: '{mine}' and '{theirs}' "
            "differ, for example. Give the videos of one prompt the same file name, or connect their prompts.",
        )
    columns = sorted((each for each in unbiased if each.key in DECIDING), key=lambda each: DECIDING.index(each.key))
    results = {each: prompt_results(own.values[each.key], base.values[each.key], each.better) for each in columns}
    results = {column: found for column, found in results.items() if found}
    if not results:
        return Conclusion(
            "not comparable",
            f"{own.name} cannot be compared with {base.name}: no measure that is independent of the reward gave a "
            "value. That takes matching or epi, and videos of over 30 frames in which the camera travels.",
            tuple(_warnings(own, base)),
        )
    # A measure that covers few of the prompts, as matching does with short clips, gives way to the next.
    most = max(map(len, results.values()))
    column, found = next((column, found) for column, found in results.items() if len(found) > most / 2)
    tally = (
        f"it wins {found.count(1)} and loses {found.count(-1)} of {counted(len(found), 'prompt')} by {column.heading}"
    )
    lead = _clear_lead(found)
    against = next((each for each, other in results.items() if lead and _clear_lead(other) == -lead), None)
    answer: Answer = "no clear difference"
    sentence = f"There is no clear difference between {own.name} and {base.name}: {tally}"
    if against:
        sentence += f", but {against.heading} says the opposite"
    elif lead:
        answer = "better" if lead > 0 else "worse"
        sentence = f"{own.name} is {answer} than {base.name}: {tally}"
    elif len(found) < (needed := _prompts_needed(found)):
        answer = "too few prompts"
        sentence = f"There are too few prompts to tell {own.name} from {base.name}: {tally}; about {needed} would do"
    return Conclusion(answer, f"{sentence}.", tuple(_warnings(own, base)))


def _clear_lead(results: Sequence[int]) -> int:
    """By the sign test: 1, -1, or 0 if the difference may be chance."""
    from scipy.stats import binomtest

    wins, losses = results.count(1), results.count(-1)
    return int(np.sign(wins - losses)) if wins + losses and binomtest(wins, wins + losses).pvalue < _CHANCE else 0


def _prompts_needed(results: Sequence[int]) -> int:
    """To confirm the lead so far, or the least one worth finding. Sets that tie throughout need no more."""
    if len(results) >= _FEWEST_PROMPTS and not any(results):
        return 0
    share = max((1 + abs(sum(results)) / (len(results) + 2)) / 2, _WORTH_FINDING)  # A few prompts overstate a lead.
    needed = ((1.96 / 2 + 0.84 * math.sqrt(share * (1 - share))) / (share - 0.5)) ** 2
    return 5 * math.ceil(needed / 5)


def _warnings(own: Side, base: Side) -> list[str]:
    def means(key: str) -> tuple[float, float]:
        """Over the prompts that both have a value for."""
        mine, theirs = own.values[key], base.values[key]
        shared = [[np.mean(mine[prompt]), np.mean(theirs[prompt])] for prompt in mine.keys() & theirs.keys()]
        after, before = np.mean(shared, axis=0) if shared else (0.0, 0.0)
        return after, before

    warnings = []
    for key, what, least in (
        ("motion", "camera", _LEAST_MOTION),
        ("subject_motion", "subjects", _LEAST_SUBJECT_MOTION),
    ):
        after, before = means(key)
        if before > least and after < _FALL * before:
            warnings.append(
                f"In {own.name}, the motion of the {what} fell by {1 - after / before:.0%}. A calmer video is easier "
                "to keep whole, so watch a few before you trust a gain."
            )
    after, before = means("stills")
    if after > before + _MORE_STILLS:
        warnings.append(f"In {own.name}, still pictures rose from {before:.0%} to {after:.0%} of the videos.")
    return warnings
