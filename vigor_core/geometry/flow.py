"""The optical-flow tracker: pyramidal Lucas-Kanade, chained through the frames between the key frames."""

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


def follow(window: Window, points: Points, progress: Progress = silent) -> Tracks:
    """Follow each point forwards and backwards from its own key frame."""
    count = len(window.keys)
    pixels = np.repeat(points.pixels[None], count, axis=0)
    found = np.arange(count)[:, None] == points.frame
    intervals = [*pairwise(range(count)), *pairwise(reversed(range(count)))]
    for done, (start, end) in enumerate(intervals):
        onward = points.frame <= start if end > start else points.frame >= start
        pixels[end, onward] = pixels[start, onward]
        alive = np.flatnonzero(found[start] & onward)
        velocity = np.zeros((len(alive), 2), np.float32)
        for before, after in pairwise(window.route(start, end, _MOST_HOPS)):
            if not alive.size:
                break
            here = pixels[end, alive]
            there, good = _hop(window, before, after, here, velocity)
            alive, velocity = alive[good], (there - here)[good]
            pixels[end, alive] = there[good]
        found[end, alive] = True
        progress((done + 1) / len(intervals))
    return Tracks(points, pixels, found.astype(np.float32))


def _hop(window: Window, start: int, end: int, here: np.ndarray, velocity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Follow points from one frame to another. Where the leap is too far for many, they go frame by frame."""
    there, good = _step(window.frames[start].gray, window.frames[end].gray, here, here + velocity)
    missed = np.flatnonzero(~good & inside(here + velocity, window.size))
    if abs(end - start) > 1 and len(missed) > _TOO_MANY_MISSED * len(here):
        moved, pace = here[missed], velocity[missed] / abs(end - start)
        onward = 1 if end > start else -1
        for position in range(start, end, onward):
            reached, kept = _step(
                window.frames[position].gray, window.frames[position + onward].gray, moved, moved + pace
            )
            missed, moved, pace = missed[kept], reached[kept], (reached - moved)[kept]
            if not missed.size:
                break
        there[missed], good[missed] = moved, True
    return there, good & inside(there, window.size)


def _step(before: np.ndarray, after: np.ndarray, here: np.ndarray, guess: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    there, went, _ = cv2.calcOpticalFlowPyrLK(before, after, here, guess, maxLevel=3, **_LUCAS_KANADE)
    back, came, _ = cv2.calcOpticalFlowPyrLK(after, before, there, here.copy(), maxLevel=0, **_LUCAS_KANADE)
    return there, np.logical_and(went, came).ravel() & (np.linalg.norm(back - here, axis=1) < _ROUND_TRIP)
