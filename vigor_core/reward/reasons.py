"""The sentence that goes with a verdict."""

from ..geometry.moves import CameraMove
from .score import BROKEN, CONSISTENT, Score

_MOST_BREAKS = 2


def reason(score: Score, blank: bool, subject_in_the_way: bool, missed: CameraMove | None) -> str:
    """`missed` is the move that was wanted and not made."""
    if blank:
        return "The picture is blank or wholly masked, so none of it was judged."
    # A flash is the least of a clip's troubles.
    breaks = [str(found) for found in sorted(score.breaks, key=lambda found: found.kind == "flash")]
    clauses = breaks[:_MOST_BREAKS]
    if len(breaks) > _MOST_BREAKS:
        clauses[-1] += f" (the first of {len(breaks)} breaks)"
    if score.consistency is None:
        clauses.append(
            "too little of the set shows beside what may be a moving subject"
            if subject_in_the_way
            else "the set is too plain, blurred, fast or hidden to follow"
        )
    elif all(found.kind in ("flash", "freezes") for found in score.breaks):
        clauses.insert(0, _state_of_the_set(score.consistency))
    if score.still:
        clauses.append("it shows no more than a still picture would")
    if missed:
        clauses.append(f"it is not the {missed.replace('_', ' ')} shot that you asked for")
    sentence = f"{', '.join(clauses[:-1])}, and {clauses[-1]}" if len(clauses) > 1 else clauses[0]
    extent = (
        f"{score.measures['judged']:.0%} of the picture was {'followed' if score.consistency is None else 'judged'}"
    )
    return f"{sentence[0].upper()}{sentence[1:]} ({extent})."


def _state_of_the_set(consistency: float) -> str:
    if consistency >= CONSISTENT:
        return "the set holds its shape"
    how = "slightly" if consistency >= 0.7 else "clearly" if consistency >= BROKEN else "badly"
    return f"parts of the set drift {how} against each other"
