"""Steps at which the picture does not follow from the frame before: cuts, jump cuts, noise and freezes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .clip import Frame
from .gaps import runs
from .steps import Steps, masked_quantile

_AROUND = 3  # Each step is compared with this many on either side.
_JUMPING, _POPPING = 0.62, 0.25  # Shares of the cells.
_LONGEST_CUT = 2  # Steps. A cut may have one blended frame.
_FREEZE = 8  # A frame has frozen when it is shown this many times, and four times as often as is usual in the clip.
_WHIPPING = 30.0  # Pixels in a step. Beside one as fast as this, only another picture makes a cut.
_UNMATCHED, _UNRELATED = 0.45, 0.45


@dataclass(frozen=True)
class Discontinuity:
    kind: Literal["cut", "noise"]
    steps: range


def find_discontinuities(frames: Sequence[Frame], steps: Steps) -> list[Discontinuity]:
    """A whip pan is neither: it lasts several steps, and each of its frames is still the last one, shifted."""
    unmatched = (steps.match_share < _UNMATCHED) & (steps.textured.mean(axis=1) > 0.3)
    unrelated = np.array(
        [lost and _best_correlation(*frames[step : step + 2]) < _UNRELATED for step, lost in enumerate(unmatched)]
    )
    sudden, shown = _sudden(steps, np.diff([frame.index for frame in frames])), np.array([f.shown for f in frames])
    slides = unmatched & (np.minimum(shown[:-1], shown[1:]) >= _FREEZE)  # From one still picture to the next.
    found = [Discontinuity("cut", range(step, step + 1)) for step in np.flatnonzero(slides).tolist()]
    sudden &= unrelated | (_around(steps.speed)[:, _AROUND - 1 : _AROUND + 1].max(axis=1) < _WHIPPING)
    for run in runs((sudden | unmatched) & ~slides):
        if len(run) <= _LONGEST_CUT and sudden[run].any():
            found.append(Discontinuity("cut", run))
        elif len(run) > _LONGEST_CUT and unrelated[run].mean() > 0.5:
            found.append(Discontinuity("noise", run))
    return found


def held_frames(frames: Sequence[Frame]) -> list[int]:
    """The positions at which the picture stops. Frames that are doubled throughout are only a lower frame rate."""
    usual = _usual_showing(frames)
    return [at for at, frame in enumerate(frames) if frame.shown >= max(_FREEZE, 4 * usual)]


def stops_dead(frames: Sequence[Frame], speed: np.ndarray, at: int) -> bool:
    """Whether the camera is moving beside a held frame. A locked shot may well be quiet for a while."""
    sides = speed[max(at - _AROUND, 0) : at], speed[at : at + _AROUND]
    return any(len(side) > 1 and side.min() > 0.4 * _usual_showing(frames) for side in sides)


def _usual_showing(frames: Sequence[Frame]) -> int:
    return sorted(frame.shown for frame in frames)[(len(frames) - 1) // 2]


def _sudden(steps: Steps, elapsed: np.ndarray) -> np.ndarray:
    """(T,) whether most cells move far more than in the steps around, or a good share change far more."""
    speed, matched = np.linalg.norm(steps.flow, axis=2), _around(steps.matched)
    exists = _around(np.ones(len(speed), bool))
    # A step that spans repeated or dropped frames may go further.
    span = (elapsed / masked_quantile(_around(elapsed), exists, 0.5).clip(1)).clip(1)[:, None]
    known = steps.textured & (matched.sum(axis=2) >= 0.6 * exists.sum(axis=1, keepdims=True).clip(1))
    usual = masked_quantile(_around(speed), matched, 0.8)
    jumping = known & (~steps.matched | (speed > (3 * usual + 0.2) * span + 0.2))
    popping = steps.residual > (2 * _around(steps.residual).max(axis=2) + 3) * span
    textured = steps.textured.sum(axis=1)
    return exists.any(axis=1) & (
        (jumping.sum(axis=1) > _JUMPING * np.maximum(known.sum(axis=1), (0.4 * textured).clip(8)))
        | (popping.sum(axis=1) > _POPPING * textured.clip(40))
    )


def _around(values: np.ndarray) -> np.ndarray:
    """(T, ..., 6) the values of the steps around each. Those beyond the ends are 0."""
    padded = np.pad(values, [(_AROUND, _AROUND)] + [(0, 0)] * (values.ndim - 1))
    return np.delete(sliding_window_view(padded, 2 * _AROUND + 1, axis=0), _AROUND, axis=-1)


def _best_correlation(before: Frame, after: Frame) -> float:
    """Of the middle of one frame with the other, at any shift."""
    first, second = cv2.pyrDown(before.half), cv2.pyrDown(after.half)
    y, x = (side // 4 for side in first.shape)
    return float(cv2.matchTemplate(second, first[y:-y, x:-x], cv2.TM_CCOEFF_NORMED).max())
