"""When and where within a window the set breaks."""

from dataclasses import dataclass, replace

import numpy as np

from ..video.windows import Window
from .consistency import BENDING, Consistency
from .edits import between
from .evidence import Evidence
from .score import Break, BreakKind

# The shares from which a fault is named as a break, with its time and place.
_SLIDING, _CHANGING, DISSOLVING = 0.18, 0.15, 0.25


@dataclass(frozen=True, eq=False)
class IntervalFault:
    """What is most wrong between two key frames."""

    kind: BreakKind
    size: float
    """It is a break from 1 on."""
    showing: np.ndarray
    """(N,) the corners that show it."""


def interval_faults(evidence: Evidence, measured: Consistency) -> list[IntervalFault]:
    sliding = evidence.border & (evidence.sliding > 0) & (evidence.slip > BENDING)
    bent = evidence.sure & (evidence.slip > 2 * BENDING)
    # A kind of fault that is slight over the whole window is not named in any one interval.
    dissolves = measured.dissolving.sum() > DISSOLVING
    changes, slides = measured.changing > _CHANGING, measured.sliding > _SLIDING
    changed = evidence.changed.sum(axis=1) / max(evidence.changed.sum() / 6, 8)
    slid = sliding.sum(axis=1) / (_SLIDING * evidence.border.sum(axis=1).clip(40))
    candidates: list[tuple[BreakKind, np.ndarray, np.ndarray]] = [
        ("vanishes", dissolves * measured.dissolving / (DISSOLVING / 4), evidence.lost),
        ("bends", measured.bending / BENDING, bent),
        ("vanishes", changes * changed, evidence.changed),
        ("bends", slides * slid, sliding),
    ]
    faults = []
    for interval, sizes in enumerate(np.stack([sizes for _, sizes, _ in candidates], axis=1)):
        kind, _, showing = candidates[int(np.argmax(sizes >= 1))]  # The first that is a break is the most telling.
        faults.append(IntervalFault(kind, float(sizes.max()), showing[interval]))
    return faults


def as_breaks(faults: list[IntervalFault], window: Window, evidence: Evidence) -> list[Break]:
    """Those that are breaks, each with a box around the corners that show it."""
    breaks = []
    for interval, fault in enumerate(faults):
        if fault.size >= 1:
            found = between(fault.kind, *window.key_frames[interval : interval + 2])
            if fault.showing.any():
                places = evidence.places[interval, fault.showing] / window.size
                left, top, right, bottom = np.quantile(places, [0.1, 0.9], axis=0).ravel().tolist()
                found = replace(found, box=(left, top, right, bottom))
            breaks.append(found)
    return breaks
