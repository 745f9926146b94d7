"""Signs that a subject fills the shot, so that what looks like a fault of the set may be only its motion."""

import numpy as np

from ..geometry.survey import LOCKED, reach_of
from .evidence import Evidence, weighted_quantile

_LINGERING, _TRAVELLING = 12.5, 30.0  # Pixels that the picture moves in an interval.


def on_a_backdrop(evidence: Evidence, speed: float) -> bool:
    """Nearly all that can be followed is in the middle, and stays there."""
    plain = evidence.border.sum() < (evidence.middle & evidence.sure).sum() / 3
    return bool(plain and speed < _LINGERING and not evidence.survey.masked.any())


def border_slides_past(evidence: Evidence) -> bool:
    """On both sides of a middle that holds: the fit has taken a subject for the set."""

    def holding(corners: np.ndarray) -> float:
        return float((corners & evidence.on_set).sum() / max(corners.sum(), 1))

    left = evidence.places[..., 0] < evidence.survey.size[0] / 2
    sides = max(holding(evidence.border & side) for side in (left, ~left))
    return sides < 0.6 and holding(evidence.middle & evidence.sure) > 0.4


def is_restless(evidence: Evidence, speed: float, suspicion: np.ndarray) -> bool:
    """Much of the middle goes its own way, or cannot be followed. No subject fills a view that travels far.

    `suspicion` (I,) reaches 1 where the set seems to bend. Those intervals count most, since a head may turn only once.
    """
    middle, emphasis = evidence.middle, 1 + 3 * suspicion.clip(0, 1) ** 2
    astray = middle & (evidence.lost | (evidence.survey.errors > 4))
    return bool(emphasis @ astray.sum(axis=1) > 0.42 * emphasis @ middle.sum(axis=1) and speed < _TRAVELLING)


def bends_all_over(evidence: Evidence, often_bending: bool) -> bool:
    """No subject makes every part of the picture slip at once, or slides along all four of its sides.

    A border that stands still in places is a set that holds, whatever the fit has made of it.
    """
    standing = reach_of(np.diff(evidence.survey.tracks.pixels, axis=0), evidence.carried) < LOCKED
    if (evidence.border & standing).sum() > 0.1 * evidence.border.sum():
        return False
    x, y = np.moveaxis(evidence.places / evidence.survey.size, -1, 0)
    sides = [evidence.sure & ~evidence.survey.masked & side for side in (x < 0.25, x > 0.75, y < 0.25, y > 0.8)]
    sliding = [(side @ evidence.sliding).sum() / max(side.sum(), 60) for side in sides]
    if min(sliding) > (0.15 if evidence.error >= 1 or np.mean(sliding) > 0.5 else 0.3):
        return True
    return (often_bending and evidence.error > 0.35) or (evidence.error > 0.85 and _smooth_slip(evidence) > 0.35)


def _smooth_slip(evidence: Evidence) -> float:
    """Pixels by which most corners slip together with their neighbours, in a typical interval. A body slips roughly."""
    intervals = zip(evidence.slip - evidence.roughness, evidence.weights * evidence.sure, strict=True)
    return float(np.median([weighted_quantile(slips, weights, 0.35) for slips, weights in intervals]))
