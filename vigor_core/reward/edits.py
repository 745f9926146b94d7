"""Cuts, fades, flashes and noise: the breaks that are found without following a single corner."""

from dataclasses import dataclass

import numpy as np

from ..util.progress import Progress, silent
from ..util.threads import one_thread_each
from ..video.clip import Clip, Frame
from ..video.cuts import find_discontinuities
from ..video.names import without_suffix
from ..video.windows import Window, windows_of
from .breaks import joined, stretches_between
from .score import Break, BreakKind


@dataclass(frozen=True, eq=False)
class Edits:
    """Of one window, which has T steps from frame to frame."""

    breaks: list[Break]
    broken: np.ndarray
    """(T,) whether the step is part of a cut or of noise."""
    noise: np.ndarray
    """(T,)."""


def between(kind: BreakKind, before: Frame, after: Frame) -> Break:
    """From the last showing of one frame to the first of another."""
    start_frame = before.index + (before.shown - 1) * (after is not before)
    start = before.time + (after.time - before.time) * (start_frame - before.index) / max(after.index - before.index, 1)
    return Break(kind, start_frame, after.index, start, after.time)


def find_edits(window: Window) -> Edits:
    frames = window.frames
    breaks = [between(gap.kind, gap.before, gap.after) for gap in window.gaps]
    fading = {gap.before.index for gap in window.gaps if gap.kind == "fade"}
    broken, noise = np.zeros((2, len(frames) - 1), bool)
    for found in find_discontinuities(frames, window.steps):
        before, after = frames[found.steps.start], frames[found.steps.stop]
        broken[found.steps], noise[found.steps] = True, found.kind == "noise"
        if found.kind == "noise" or before.index not in fading:
            breaks.append(between(found.kind, before, after))
    return Edits(breaks, broken, noise)


def split_at_cuts(clip: Clip, progress: Progress = silent) -> list[Clip]:
    """The shots between its cuts, fades and stretches of noise, without blank ends. A clip of one shot is itself."""
    breaks: list[Break] = []
    times: dict[int, float] = {}
    last = frames = 0
    with one_thread_each:
        for window, _ in windows_of(clip, 2, 1, progress):
            window = window.without_gaps()
            breaks += find_edits(window).breaks
            times |= {frame.index: frame.time for frame in window.frames}
            last, frames = window.frames[-1].index + window.frames[-1].shown - 1, window.end
    shots = stretches_between([found for found in joined(breaks) if found.kind != "flash"], min(times), last)
    if shots in ([], [range(frames)]):
        return [clip]
    origin, stem, digits = next(clip.pictures()).time, without_suffix(clip.name), max(len(str(len(shots))), 2)
    return [
        clip.excerpt(shot, origin + times[shot.start], f"{stem} shot {number:0{digits}}")
        for number, shot in enumerate(shots, 1)
    ]
