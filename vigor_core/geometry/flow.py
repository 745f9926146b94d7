"""The optical-flow tracker: pyramidal Lucas-Kanade, from each key frame to the next."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import cv2
import numpy as np

from ..util.progress import Progress, silent
from ..video.windows import Window
from .cameras import inside
from .types import Geometry, Points, Tracks

_MOST_HOPS = 4
_TOO_MANY_MISSED = 0.05
_ROUND_TRIP = 1.0  # Pixels by which a step and its reverse may disagree.
_LUCAS_KANADE: dict[str, Any] = {
    "winSize": (16, 16),  # A multiple of 8, which OpenCV runs twice as fast as 15.
    "flags": cv2.OPTFLOW_USE_INITIAL_FLOW,
    "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 0.02),
    "minEigThreshold": 1e-5,
}


@dataclass(frozen=True)
class FlowTracker:
    """Needs no weights. Confidence is 1 until a point is lost, and 0 from then on."""

    name: str = "flow"
    fingerprint: str = "flow"

    def track(self, geometry: Geometry, points: Points, progress: Progress = silent) -> Tracks:
        return follow(geometry.window, points, progress)


def follow(window: Window, points: Points, progress: Progress = silent, leaps: bool = True) -> Tracks:
    """Follow each point forwards and backwards from its own key frame."""
    count = len(window.keys)
    pixels = np.repeat(points.pixels[None], count, axis=0)
    found = np.arange(count)[:, None] == points.frame
    intervals = [*pairwise(range(count)), *pairwise(reversed(range(count)))]
    for done, (start, end) in enumerate(intervals):
        onward = points.frame <= start if end > start else points.frame >= start
        pixels[end, onward] = pixels[start, onward]
        alive = np.flatnonzero(found[start] & onward)
        if alive.size:
            pixels[end, alive], good = (_leap if leaps else _hop)(window, start, end, pixels[start, alive])
            alive = alive[good]
        found[end, alive] = True
        progress((done + 1) / len(intervals))
    return Tracks(points, pixels, found.astype(np.float32))


def _leap(window: Window, start: int, end: int, here: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Follow points from one key frame to the next, in one leap from where the coarse flow puts them.

    If that loses many, those go through the frames between.
    """
    first, last = window.keys[start], window.keys[end]
    guess = window.steps.carry(here, first, last)
    there, good = _step(window, first, last, here, guess, levels=1)
    missed = np.flatnonzero(~good & inside(guess, window.size))
    if len(missed) > _TOO_MANY_MISSED * len(here):
        there[missed], good[missed] = _hop(window, start, end, here[missed])
    return np.where(good[:, None], there, here), good


def _hop(window: Window, start: int, end: int, here: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same through the frames between, which is slower, and holds on to a picture that changes shape."""
    there, alive = here.copy(), np.arange(len(here))
    for before, after in pairwise(window.route(start, end, _MOST_HOPS)):
        moved, kept = _step(window, before, after, there[alive], window.steps.carry(there[alive], before, after), 2)
        alive = alive[kept]
        there[alive] = moved[kept]
        if not alive.size:
            break
    return there, np.isin(np.arange(len(here)), alive)


def _step(
    window: Window, start: int, end: int, here: np.ndarray, guess: np.ndarray, levels: int
) -> tuple[np.ndarray, np.ndarray]:
    """Where the points are in the other frame, and whether the way back leads to where they came from."""
    before, after = window.frames[start].gray, window.frames[end].gray
    there, went, _ = cv2.calcOpticalFlowPyrLK(before, after, here, guess.copy(), maxLevel=levels, **_LUCAS_KANADE)
    back, came, _ = cv2.calcOpticalFlowPyrLK(after, before, there, here.copy(), maxLevel=0, **_LUCAS_KANADE)
    returned = np.logical_and(went, came).ravel() & (np.linalg.norm(back - here, axis=1) < _ROUND_TRIP)
    return there, returned & inside(there, window.size)
