"""Subject finders: they mark the people, animals and vehicles, so that only the set is judged."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from ...progress import Progress
from ...video.clip import Frame
from ...video.windows import Window


class SubjectFinder(Protocol):
    @property
    def name(self) -> str: ...

    def find(self, frames: Sequence[Frame], progress: Progress) -> list[np.ndarray]:
        """For each of a window's key frames, (H, W) bool that is true on its subjects."""
        ...


def with_subjects(window: Window, finder: SubjectFinder, progress: Progress) -> Window:
    frames = list(window.frames)
    for key, subjects in zip(window.keys, finder.find(window.key_frames, progress), strict=True):
        frames[key] = replace(frames[key], subjects=subjects)
    return replace(window, frames=tuple(frames))
