"""Subject finders: they mark the people, animals and vehicles, so that only the set is judged."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol
from weakref import WeakKeyDictionary

import numpy as np

from ...util.progress import Progress
from ...video.clip import Frame
from ...video.windows import Window


class SubjectFinder(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def fingerprint(self) -> str:
        """Of its weights, and of any setting that its name leaves out."""
        ...

    def find(self, frames: Sequence[Frame], progress: Progress) -> list[np.ndarray]:
        """For each frame, (H, W) bool that is true on its subjects."""
        ...


# The windows of a search share most of their key frames. Each keeps one marked twin, by which VGGT also knows it again.
_MARKED: WeakKeyDictionary[Frame, tuple[SubjectFinder, Frame]] = WeakKeyDictionary()


def with_subjects(window: Window, finder: SubjectFinder, progress: Progress) -> Window:
    new = [frame for frame in dict.fromkeys(window.key_frames) if _MARKED.get(frame, (None,))[0] is not finder]
    for frame, subjects in zip(new, finder.find(new, progress), strict=True):
        _MARKED[frame] = finder, replace(frame, subjects=subjects)
    frames = list(window.frames)
    for key in window.keys:
        frames[key] = _MARKED[window.frames[key]][1]
    return replace(window, frames=tuple(frames))
