"""From what was found to a reward and a verdict. Whole clips and the search's paths share these rules.

    reward = consistency x life

docs/scoring.md gives the reason for each.
"""

import math
from collections.abc import Sequence
from typing import Literal, get_args

from ..geometry.moves import CameraMove
from .liveliness import LEAST_LIFE, STILL_LIFE, Liveliness
from .score import BROKEN, CONSISTENT, LEAST_REWARD, Break, Verdict

Ranking = Literal["careful", "paper"]
RANKINGS: tuple[Ranking, ...] = get_args(Ranking)

RULES = "rules 4"
"""Part of the reward model's name and fingerprint, so that scores under other rules are never compared with these."""
UNKNOWN = (0.11, 0.14)
"""The rewards of live takes that cannot be judged: above any still picture, and below any live, consistent take."""
_COSTS = {"cut": 0.6, "fade": 0.6, "noise": 0.3}
_FLASH_COST, _MOST_FLASHES = 0.95, 3
# A real camera that makes one of these moves gives exactly what a still picture does.
_MOVES_OF_A_STILL = ("locked", "zoom_in", "zoom_out", "roll")


def continuity(breaks: Sequence[Break]) -> float:
    """What is left of the consistency after each cut, fade and stretch of noise."""
    return math.prod(_COSTS.get(found.kind, 1.0) for found in breaks)


def flash_cost(breaks: Sequence[Break]) -> float:
    return _FLASH_COST ** min(sum(found.kind == "flash" for found in breaks), _MOST_FLASHES)


def verdict_of(consistency: float | None, breaks: Sequence[Break]) -> Verdict:
    faulty = any(found.kind != "flash" for found in breaks)
    if consistency is None:
        return "flawed" if faulty else "unknown"
    if consistency < BROKEN:
        return "broken"
    return "flawed" if faulty or consistency < CONSISTENT else "consistent"


def within_verdict(soundness: float, verdict: Verdict, consistency: float | None, life: float) -> float:
    """Whatever the back end says, a broken take ranks below the unknown ones, and a live, consistent one above."""
    if verdict == "broken" and consistency is not None:
        return STILL_LIFE * min(soundness * consistency / BROKEN**2, 1.0)
    if verdict == "consistent":
        return max(soundness, (UNKNOWN[1] + 0.005 * soundness) / max(life, LEAST_LIFE))
    return soundness


def makes(want: CameraMove, liveliness: Liveliness) -> bool:
    return want in liveliness.moves and (not liveliness.still or want in _MOVES_OF_A_STILL)


def careful_reward(soundness: float, known: bool, liveliness: Liveliness, want: CameraMove | None) -> float:
    """Where the set is not `known`, its soundness as measured only orders the take among its like."""
    reward = soundness * liveliness.life(want)
    if not known:
        low, high = (STILL_LIFE / 2, STILL_LIFE) if liveliness.still else UNKNOWN
        reward = low + (high - low) * reward
    reward = LEAST_REWARD + (1 - LEAST_REWARD) * reward
    # Takes that make the wanted move get the upper half of the scale, and the others the lower.
    return reward if want is None else (makes(want, liveliness) + reward) / 2
