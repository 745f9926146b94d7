"""Split a clip into overlapping windows, and choose the frames of each that are compared."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..util.progress import Progress, silent, sub_progress
from .clip import Clip, Frame
from .gaps import Gap, without_gaps
from .steps import Steps, measure_steps

_HOP = 10.0  # The pixels that the picture may move in one step of optical flow.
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
    gaps: tuple[Gap, ...] = ()
    """The flashes and fades that were left out between its frames."""
    shortened: bool = False
    """Whether any were left out at its ends."""
    blank_after: int = 0
    """How many frames were left out after its last."""

    @classmethod
    def of(cls, frames: Sequence[Frame], keys: int, references: int) -> "Window":
        """Key frames at rounded, even steps; references spread over them from the first (0, 4, 8 of ten)."""
        frames = tuple(frames) if len(frames) > 1 else (frames[0], frames[0])
        keys = min(keys, len(frames))
        references = min(references, keys)
        last = min(keys - 1, (references - 1) * -(-keys // references))
        return cls(frames, spread(len(frames) - 1, keys), spread(last, references))

    def without_gaps(self) -> "Window":
        """Without its blank, fading and flashing frames. Key frames are spread again only if there are any."""
        frames, gaps = without_gaps(self.frames)
        if len(frames) == len(self.frames):
            return self
        shortened = frames[0] is not self.frames[0] or frames[-1] is not self.frames[-1]
        kept = Window.of(frames, len(self.keys), len(self.references))
        return replace(kept, gaps=tuple(gaps), shortened=shortened, blank_after=self.end - kept.end)

    @property
    def end(self) -> int:
        """The number after its last frame, blank ones included."""
        return self.frames[-1].index + self.frames[-1].shown + self.blank_after

    @cached_property
    def steps(self) -> Steps:
        return measure_steps(self.frames)

    def route(self, start: int, end: int, most_hops: int) -> list[int]:
        """The positions for optical flow to go through from one key frame to another: more, the further it is."""
        first, last = self.keys[start], self.keys[end]
        distance = self._distances[max(first, last)] - self._distances[min(first, last)]
        hops = min(max(int(np.ceil(distance / _HOP)), 2), most_hops, abs(last - first))
        return np.linspace(first, last, hops + 1).round().astype(int).tolist()

    @cached_property
    def _distances(self) -> np.ndarray:
        return np.concatenate([[0], self.steps.speed.cumsum()])

    @property
    def key_frames(self) -> list[Frame]:
        return [self.frames[position] for position in self.keys]

    @property
    def size(self) -> tuple[int, int]:
        """(width, height)."""
        height, width = self.frames[0].gray.shape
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
        yield Window.of(frames, keys, references), sub_progress(progress, worked, max(read, worked))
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
