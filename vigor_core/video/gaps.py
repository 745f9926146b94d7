"""Frames that do not show the shot: blank ones, fades and flashes. They are left out before anything is tracked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

import cv2
import numpy as np

from .clip import Frame

# All in grey levels of a thumbnail.
_BLANK, _DARK, _BRIGHT = 2.5, 30, 225
_SUDDEN, _FLARE = 8.0, 15.0
_LONGEST_FLASH = 4


@dataclass(frozen=True)
class Gap:
    kind: Literal["flash", "fade"]
    before: Frame
    after: Frame
    """The frames that are kept on either side."""


def without_gaps(frames: Sequence[Frame]) -> tuple[list[Frame], list[Gap]]:
    """The frames that show the shot, and the gaps between them. What is left out at either end is no gap."""
    size = frames[0].half.shape[1] // 7, frames[0].half.shape[0] // 7
    thumbnails = np.stack([cv2.resize(frame.half, size, interpolation=cv2.INTER_AREA) for frame in frames])
    thumbnails = thumbnails.reshape(len(frames), -1).astype(np.float32)
    dropped = _fading(thumbnails)
    for run in _flashes(thumbnails):
        dropped[run] = True
    if dropped.all():
        return list(frames), []
    gaps = [
        Gap(
            "flash" if frames[run.stop].index - frames[run.start].index <= _LONGEST_FLASH else "fade",
            frames[run.start - 1],
            frames[run.stop],
        )
        for run in runs(dropped)
        if run.start > 0 and run.stop < len(frames)
    ]
    return [frame for frame, out in zip(frames, dropped, strict=True) if not out], gaps


def runs(flags: np.ndarray) -> Iterator[range]:
    """The positions of each run of true values."""
    start = 0
    for flag, group in groupby(flags.tolist()):
        stop = start + len(list(group))
        if flag:
            yield range(start, stop)
        start = stop


def _fading(thumbnails: np.ndarray) -> np.ndarray:
    """(T,) the blank frames, and the ramps of contrast that rise from them or from an end.

    In the middle of a shot only black and white are blank, since the camera may pass a plain wall.
    """
    level, contrast = thumbnails.mean(axis=1), thumbnails.std(axis=1)
    plain = contrast < min(_BLANK, contrast.max() / 4)
    dropped = plain & ((level < _DARK) | (level > _BRIGHT))
    starts = [(0, 1), (len(level) - 1, -1), *((int(at), way) for at in np.flatnonzero(dropped) for way in (1, -1))]
    for start, way in starts:
        ramp = contrast[start::way]
        rising = (ramp[1:] > 1.015 * ramp[:-1]) | plain[start::way][:-1]
        top = len(rising) if rising.all() else int(rising.argmin())
        if ramp[0] < ramp[top] / 2:
            dropped[start::way][:top] |= ramp[:top] < 0.9 * ramp[top]
    return dropped


def _flashes(thumbnails: np.ndarray) -> Iterator[range]:
    """Short runs with sudden edges, after which the picture resumes, or which are far brighter or darker."""
    level, count = thumbnails.mean(axis=1), len(thumbnails)
    change = np.abs(np.diff(thumbnails, axis=0)).mean(axis=1)
    edges = (np.flatnonzero(change > _SUDDEN) + 1).tolist()
    resumed = 0
    for start in edges:
        # The longest first, since a flash may die away over several frames.
        for stop in (edge for edge in reversed(edges) if resumed < start < edge <= start + _LONGEST_FLASH):
            across = np.abs(thumbnails[stop] - thumbnails[start - 1]).mean()
            sides, within = level[[start - 1, stop]], level[start:stop]
            flare = max(within.min() - sides.max(), sides.min() - within.max())
            if across < min(change[start - 1], change[stop - 1]) / 2 or flare > _FLARE:
                resumed = stop
                yield range(start, stop)
                break
    # At an end there is nothing to resume, so it must be the same picture under another light.
    for edge in edges:
        short = min(range(edge), range(edge, count), key=len)
        if len(short) <= min(_LONGEST_FLASH, count // 4) and abs(level[edge] - level[edge - 1]) > 2 * _FLARE:
            before, after = thumbnails[edge - 1 : edge + 1] - level[edge - 1 : edge + 1, None]
            if before @ after > 0.7 * np.linalg.norm(before) * np.linalg.norm(after):
                yield short
