"""What the panels in `web/` are sent."""

from typing import Any

from ..vigor_core.reward.passing import failure_reason
from ..vigor_core.reward.score import Score
from .viewer.reviews import Review


def headline(score: Score, good_enough: float | None = None) -> dict[str, Any]:
    """What a row of the viewer shows of a score. With `good_enough`, also why it fails, if it does."""
    figures = {key: getattr(score, key) for key in ("reward", "status", "consistency", "moves", "still")}
    judged = {} if good_enough is None else {"failure": failure_reason(score, good_enough)}
    return {**figures, **judged, "label": score.label, "words": score.message or score.reason}


def viewer_row(review: Review, seed: int | None = None, good_enough: float | None = None) -> dict[str, Any]:
    """It is small, since there may be thousands. The viewer fetches the rest for the clips that it plays."""
    return {"id": review.id, "name": review.clip.name, "seed": seed_text(seed), **headline(review.score, good_enough)}


def seed_text(seed: int | None) -> str | None:
    """A browser would round a 64-bit number."""
    return None if seed is None else str(seed)
