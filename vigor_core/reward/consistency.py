"""Is the set one rigid scene? Each kind of fault is measured where a subject is least likely to pass for it."""

from dataclasses import dataclass

import numpy as np

from ..geometry.lines import line_curvature
from ..geometry.moves import picture_motion
from ..geometry.survey import reach_of, whitened
from ..video.windows import Window
from .close_ups import bends_all_over, border_slides_past, is_restless, on_a_backdrop
from .evidence import BEST_SHARE, Evidence, weighted_quantile

TOLERANCE = 1.1
"""The set's error, in pixels, at which it counts as half rigid. Camera footage has about 0.15."""
BENDING = 0.6
"""Pixels of `Consistency.bending` from which an interval bends all over."""
_FOLLOWABLE = 25.0  # Pixels in an interval. The faster the picture moves, the more of the losses are the tracker's.
_BLURRING = (30.0, 60.0)  # Pixels in an interval, over which blur and a rolling shutter come to add to the error.
_RESTING = 4.0  # Pixels in an interval, below which the camera is nearly still.
_WILD = 3.0  # Pixels of slip in an interval.
_DEEP = 4.0  # Pixels of motion beyond any plane.
_LEAST_WEIGHT, _LEAST_AREA = 2.5, 0.1
_AREA_CELL = 52


@dataclass(frozen=True, eq=False)
class Consistency:
    error: float
    """Of the set's best corners, over whole tracks, in pixels."""
    bending: np.ndarray
    """(I,) how far even those slip in each interval, in pixels."""
    dissolving: np.ndarray
    """(I,) the share of details that even the best part of a calm picture loses, while it changes all over."""
    sliding: float
    """The share of the border that leaves the set smoothly, as part of a wall does."""
    changing: float
    """The share of the set's details that turn into something else."""
    curving: float
    """Pixels by which straight edges come to curve, beyond what a lens and the tracker explain."""
    area: float
    """The share of the picture in which the set was followed."""
    measurable: bool
    """Whether enough of a set was followed, and not just something in front of one."""
    may_be_a_subject: bool
    """Something that moves by itself may fill the shot. A fault that is found may then be only its motion."""

    @property
    def wholeness(self) -> float:
        """0 to 1: what is left after the faults that come and go, or that strike only a part."""
        bending = float(np.exp(-4 * np.log1p(self.bending**4).mean()))
        dissolving = falling(float(self.dissolving.sum()), 0.35, 3)
        parts = falling(self.sliding, 0.42, 2) * falling(self.changing, 0.55, 1.7) * falling(self.curving, 0.7, 2)
        return bending * dissolving * parts

    @property
    def value(self) -> float:
        return falling(self.error, TOLERANCE) * self.wholeness


def falling(value: float, half: float, steepness: float = 1.3) -> float:
    """From 1 at 0, through a half at `half`. It never reaches 0, so a larger fault always costs more."""
    return float(1 / (1 + (value / half) ** steepness))


def measure_consistency(window: Window, evidence: Evidence, speed: np.ndarray) -> Consistency:
    """`speed` (I,) is how far the picture moves in each interval."""
    intervals, area = evidence.intervals, _area(evidence)
    motion = picture_motion(evidence.survey, evidence.weights, window.frames[0].stretch)
    relief = whitened(evidence.survey.whitening, motion.actual - motion.planar)
    # A melt that passes for depth shows as deep relief, so only then are the straight edges followed.
    deep = weighted_quantile(reach_of(relief, evidence.carried), evidence.weights * evidence.on_set, 0.6) > _DEEP
    bending = _bending(evidence, np.linalg.norm(relief, axis=2))
    # In a fast interval, a wild slip is a camera that the fit has missed, and a smaller one may be a rolling shutter.
    bending = np.where((bending > _WILD) & (speed > _FOLLOWABLE), 0.0, bending.clip(0, _WILD))
    bending /= 1 + (speed / (3 * _FOLLOWABLE)) ** 2
    # The few corners that outlast such an interval say less than the many of the others.
    support = evidence.weights.sum(axis=1)
    bending *= np.where(speed > _FOLLOWABLE, np.sqrt(2 * support / max(support.max(), 1)).clip(0, 1), 1)
    pace = float(np.median(window.steps.net_shift(window.keys[:-1])))
    all_over = bends_all_over(evidence, bool(np.quantile(bending, 0.75) > BENDING))
    only_a_subject = on_a_backdrop(evidence, pace) or (border_slides_past(evidence) and not all_over)
    # What is left beside large subjects is often out of focus, or is water or sky, and so is followed less exactly.
    allowance = float(
        np.interp(evidence.survey.masked.sum() / max(len(evidence.survey.masked), 1), (0, 0.35), (1, 0.62))
    )
    return Consistency(
        error=allowance * float(np.interp(pace, _BLURRING, (1, 0.75))) * evidence.error,
        bending=bending,
        dissolving=_dissolving(window, evidence, speed),
        # The median leaves out a subject that only passes through.
        sliding=float(np.median(evidence.border @ evidence.sliding / evidence.border.sum(axis=1).clip(20))),
        changing=allowance * float(evidence.changed.sum() / max(evidence.at_stake.sum() / intervals, 50)),
        curving=line_curvature(window) if deep else 0.0,
        area=area,
        measurable=bool(
            area >= _LEAST_AREA and evidence.weights.sum() >= _LEAST_WEIGHT * intervals and not only_a_subject
        ),
        may_be_a_subject=only_a_subject or (is_restless(evidence, pace, bending / BENDING) and not all_over),
    )


def _bending(evidence: Evidence, beyond_plane: np.ndarray) -> np.ndarray:
    """What a homography explains is no bend, even if the camera fit went astray in that interval."""
    return np.array(
        [
            min(weighted_quantile(each, weights, BEST_SHARE) for each in slips) * (weights.sum() >= _LEAST_WEIGHT)
            for weights, *slips in zip(evidence.weights, evidence.slip, beyond_plane, strict=True)
        ]
    )


def _dissolving(window: Window, evidence: Evidence, speed: np.ndarray) -> np.ndarray:
    """A subject covers details too, but it leaves a good part of the picture as bright as it was."""
    lost = [weighted_quantile(*each, 0.15) for each in zip(evidence.local_loss, evidence.at_stake * 1.0, strict=True)]
    change = np.add.reduceat(window.steps.brightening, window.keys[:-1])
    sudden = lost * np.interp(np.quantile(np.abs(change), 0.35, axis=1), (1.5, 4), (0, 1))
    # A slow dissolve shows only over the whole window, and only while the camera is nearly still.
    gradual = evidence.background_loss * np.interp(np.quantile(np.abs(change.sum(axis=0)), 0.35), (11, 17), (0, 1))
    return np.maximum(sudden / (1 + (speed / _FOLLOWABLE) ** 2), gradual / (1 + (speed / _RESTING) ** 2))


def _area(evidence: Evidence) -> float:
    columns, rows = (max(round(side / _AREA_CELL), 1) for side in evidence.survey.size)
    interval, corner = np.nonzero(evidence.carried & evidence.on_set)
    x, y = (evidence.places[interval, corner] / evidence.survey.size * (columns, rows)).astype(int).T
    return len(np.unique((interval * rows + y) * columns + x)) / (evidence.intervals * rows * columns)
