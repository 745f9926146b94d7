"""Split a clip into overlapping windows, and choose the frames of each that are compared."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..progress import Progress, portion, silent
from .clip import Clip, Frame

WINDOW = 100
OVERLAP = 10
LONGEST_WINDOW = 130
"""The last window takes in what is left, up to this many frames, so that none is too short to judge."""


@dataclass(frozen=True, eq=False)
class Window:
    """Consecutive distinct frames that are judged together."""

    frames: tuple[Frame, ...]
    keys: tuple[int, ...]
    """The positions in `frames` of the key frames: those that get a camera."""
    references: tuple[int, ...]
    """The positions in `keys` of the reference frames: those that points are sampled on."""

    @classmethod
    def of(cls, frames: Sequence[Frame], keys: int, references: int) -> "Window":
        """Key frames at rounded, even steps; references spread over them from the first (0, 4, 8 of ten)."""
        frames = tuple(frames) if len(frames) > 1 else (frames[0], frames[0])
        keys = min(keys, len(frames))
        references = min(references, keys)
        last = min(keys - 1, (references - 1) * -(-keys // references))
        return cls(frames, spread(len(frames) - 1, keys), spread(last, references))

    @property
    def key_frames(self) -> list[Frame]:
        return [self.frames[position] for position in self.keys]

    @property
    def size(self) -> tuple[int, int]:
        """(width, height)."""
        height, width = self.frames[0].rgb.shape[:2]
        return width, height


def windows_of(
    clip: Clip, keys: int, references: int, progress: Progress = silent
) -> Iterator[tuple[Window, Progress]]:
    """Each window, decoded when it is asked for, with the progress callback for the work on it."""
    read = worked = 0.0

    def reading(done: float) -> None:
        nonlocal read
        read = done
        progress(worked)

    for frames in split(clip.frames(reading)):
        yield Window.of(frames, keys, references), portion(progress, worked, max(read, worked))
        worked = max(read, worked)
        del frames
    progress(1.0)


def split(frames: Iterable[Frame]) -> Iterator[list[Frame]]:
    """Overlapping runs of frames. Only one run is held at a time."""
    held: list[Frame] = []
    for frame in frames:
        held.append(frame)
        if len(held) > LONGEST_WINDOW:
            yield held[:WINDOW]
            held = held[WINDOW - OVERLAP :]
    yield held


def spread(last: int, count: int) -> tuple[int, ...]:
    """So many positions from 0 to `last`, at rounded, even steps."""
    return tuple(int(position) for position in np.linspace(0, last, count).round())
