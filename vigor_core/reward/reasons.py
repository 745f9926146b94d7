"""The sentence that goes with a verdict."""

from .judging import Obstacle
from .score import BROKEN, CONSISTENT, Score

_MOST_BREAKS = 2
_OBSTACLES: dict[Obstacle, str] = {
    "blank": "the picture is blank or wholly masked",
    "mask": "too little of the set shows beside the mask or the subjects",
    "subject": "the set cannot be told from a moving subject without a subject finder or a mask",
    "untrackable": "the set is too plain, blurred or fast to follow",
}


def reason(score: Score, obstacle: Obstacle | None, shortened: bool) -> str:
    # A flash is the least of a clip's troubles.
    breaks = [str(found) for found in sorted(score.breaks, key=lambda found: found.kind == "flash")]
    findings = breaks[:_MOST_BREAKS]
    if len(breaks) > _MOST_BREAKS:
        findings[-1] += f" ({len(breaks)} breaks in all)"
    if score.consistency is None:
        findings.append(_OBSTACLES[obstacle or "untrackable"])
    elif all(found.kind in ("flash", "freezes") for found in score.breaks):
        findings.insert(0, _state_of_the_set(score.consistency))
    if score.still:
        findings.append("it shows no more than a still picture would")
    if score.missed_move:
        findings.append(f"it is not the {score.missed_move.replace('_', ' ')} shot that you asked for")

    first, *others = findings
    but = others and score.consistency is not None and first == _state_of_the_set(1.0)
    sentence = f"{first}, but {' and '.join(others)}" if but else ", and ".join(findings)
    share = "none" if score.consistency is None else f"{score.measures['judged']:.0%}"
    frames = (
        f", leaving out the blank or fading frames outside {score.span[0]} to {score.span[1]}"
        if shortened and score.span
        else ""
    )
    return f"{sentence[0].upper()}{sentence[1:]}; {share} of the picture was judged{frames}."


def _state_of_the_set(consistency: float) -> str:
    if consistency >= CONSISTENT:
        return "the set holds its shape"
    how = "slightly" if consistency >= 0.7 else "clearly" if consistency >= BROKEN else "badly"
    return f"parts of the set drift {how} against each other"
