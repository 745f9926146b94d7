"""Whether a take is good enough to stop looking for a better one."""

from .score import CONSISTENT, Score

GOOD_ENOUGH = CONSISTENT
_SPOILING = ("cut", "fade", "noise", "freezes")


def failure_reason(score: Score, good_enough: float = GOOD_ENOUGH) -> str:
    """Why the take fails, or an empty text if it passes. A reward model without verdicts is held to its reward."""
    if score.status in ("unreadable", "unscorable"):
        return f"it is {score.status}"
    if score.verdict is None:
        return "" if score.reward >= good_enough else f"its reward is below {good_enough:g}"
    if spoiling := [found for found in score.breaks if found.kind in _SPOILING]:
        return str(spoiling[0])
    if score.consistency is None:
        return "its set could not be judged"
    if score.consistency < good_enough:
        return f"its consistency is below {good_enough:g}"
    if score.still:
        return "it is a still picture"
    return "it lacks the camera move that you asked for" if score.missed_move else ""


def passes(score: Score, good_enough: float = GOOD_ENOUGH) -> bool:
    return not failure_reason(score, good_enough)
