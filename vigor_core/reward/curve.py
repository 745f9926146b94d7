"""How much is wrong in each frame of a clip."""

import numpy as np

from .score import Score

BREAK_LEVEL = 0.5
"""The curve is above this within a break, and below it everywhere else."""
_MARGIN = 0.05
_EVENT_LEVELS = {"cut": 1.0, "noise": 1.0, "fade": 0.8, "freezes": 0.7, "flash": 0.6}


def fault_curve(score: Score) -> np.ndarray:
    """(frames,) from 0 to 1. It is empty where nothing is known, since a flat curve would say that all is well."""
    if not score.frames or len(score.timeline) < 2 or (score.consistency is None and not score.breaks):
        return np.zeros(0)
    keys = np.array([moment.frame for moment in score.timeline])
    sizes = np.interp(np.arange(score.frames), (keys[:-1] + keys[1:]) / 2, [each.fault for each in score.timeline[1:]])
    curve = (BREAK_LEVEL - _MARGIN) * sizes.clip(0, 1)
    within_a_break = 1 - (1 - BREAK_LEVEL - _MARGIN) / sizes.clip(1)
    for found in score.breaks:
        # The frames that bound a break are whole, but a cut has none between them.
        frames = slice(found.start_frame + 1, max(found.end_frame, found.start_frame + 2))
        curve[frames] = np.maximum(curve[frames], _EVENT_LEVELS.get(found.kind, within_a_break[frames]))
    first, last = score.span or (0, score.frames)
    curve[:first] = curve[last + 1 :] = 0
    return curve
