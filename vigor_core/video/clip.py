"""A clip, and the distinct frames that scoring sees of it."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ..util.errors import ClipError
from ..util.files import AnyPath
from ..util.progress import Progress, silent
from .bars import Bars, find_bars, gray_of, is_lit_to_its_edges
from .buffering import BufferedSource
from .containers import VideoFile
from .framing import Framing, YuvImage
from .masks import masked_fingerprint
from .paths import list_clips, source_at
from .pixels import as_bytes
from .sources import DEFAULT_FPS, Excerpt, ImageArray, Picture, Source, check_length

Tell = Callable[[str], None]
"""Hears a sentence that the user should see."""

# A frame repeats the one before if nothing in it changes by more than a video codec would change it.
_REPEAT_BLOCK = 7
_REPEAT_LEVELS = 4


@dataclass(frozen=True, eq=False)
class Frame:
    """One distinct frame at the working size."""

    image: np.ndarray | YuvImage
    """An array is (H, W, 3) uint8."""
    index: int
    """Its number in the clip, from 0."""
    time: float
    """Seconds from the clip's first frame."""
    stretch: float = 1.0
    """fy / fx of a camera with square pixels, after resizing."""
    mask: np.ndarray | None = None
    """(H, W) bool, true where the frame is left out."""
    shown: int = 1
    """How many times in a row the clip shows it."""
    subjects: np.ndarray | None = None
    """(H, W) bool, where a subject finder saw people, animals or vehicles. Only key frames have it."""

    @cached_property
    def left_out(self) -> np.ndarray | None:
        """(H, W) bool: the mask and the subjects."""
        parts = [part for part in (self.mask, self.subjects) if part is not None]
        return np.logical_or.reduce(parts) if parts else None

    @cached_property
    def rgb(self) -> np.ndarray:
        return self.image.rgb() if isinstance(self.image, YuvImage) else self.image

    @cached_property
    def gray(self) -> np.ndarray:
        return self.image.gray() if isinstance(self.image, YuvImage) else cv2.cvtColor(self.image, cv2.COLOR_RGB2GRAY)

    @cached_property
    def half(self) -> np.ndarray:
        """Grey, at half the size."""
        return cv2.pyrDown(self.gray)


@dataclass(frozen=True)
class Clip:
    """A name and something to decode. Nothing is read until its frames are asked for."""

    source: Source | Path
    name: str = "clip"
    mask: Any = field(default=None, repr=False)
    """(1 or frames, H, W) of any size, white where the clip is left out."""
    part_of: "Clip | None" = field(default=None, repr=False)
    """The whole clip, if this is an excerpt."""
    caption: str | None = field(default=None, repr=False)
    """Its prompt, where that is known."""

    @classmethod
    def open(cls, path: AnyPath, mask: Any = None) -> "Clip":
        """A video, an animated WebP or GIF, or a folder of frames."""
        return cls(Path(path), os.fspath(path), mask)

    @classmethod
    def from_array(cls, images: Any, fps: float = DEFAULT_FPS, name: str = "clip", mask: Any = None) -> "Clip":
        """An array or tensor (frames, H, W, 3), as uint8 or as floats in 0..1 or -1..1."""
        return cls(ImageArray(images, fps), name, mask)

    @cached_property
    def fingerprint(self) -> str:
        """Of its content and its mask, whatever its name, place or date. Scores are kept under it."""
        try:
            content = self.opened().fingerprint()
        except (OSError, ClipError):  # Whatever reads it will say why.
            content = f"unreadable: {self.name}"
        return masked_fingerprint(content, self.mask)

    @property
    def path(self) -> Path | None:
        """The file or the folder that its frames come from. None if they are in memory."""
        if self.part_of:
            return self.part_of.path
        source = self.source.data if isinstance(self.source, VideoFile) else self.source
        return source if isinstance(source, Path) else None

    @property
    def first_frame(self) -> int:
        """The number that its first frame has there."""
        if self.part_of and isinstance(self.source, Excerpt):
            return self.part_of.first_frame + self.source.frames.start
        trimmed = isinstance(self.source, VideoFile) and self.source.start
        return round(trimmed * self.opened().frame_rate()) if trimmed else 0

    def decoded_once(self) -> "Clip":
        """The same clip, for several measures in turn. It keeps its pictures in memory unless they are too many."""
        return replace(self, source=BufferedSource(self.opened))

    def opened(self) -> Source:
        return source_at(self.source) if isinstance(self.source, Path) else self.source

    @cached_property
    def _shared_source(self) -> Source:
        return self.opened()

    def excerpt(self, frames: range, time: float, name: str) -> "Clip":
        """`time` is that of the first frame's picture."""
        per_frame = self.mask is not None and self.mask.ndim == 3 and len(self.mask) > 1
        mask = self.mask[frames.start : frames.stop] if per_frame else self.mask
        return Clip(Excerpt(self._shared_source, frames, time), name, mask, self, self.caption)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Inside, a failure to read the clip is reported under its name."""
        try:
            yield
        except ClipError as error:
            raise ClipError(f"Cannot read '{self.name}': {error}") from error
        except OSError as error:
            raise ClipError(f"Cannot read '{self.name}': {error.strerror}. Check the file's permissions.") from error

    def pictures(self, progress: Progress = silent) -> Iterator[Picture]:
        """Every frame at its stored size."""
        for index, picture in enumerate(self.opened().pictures()):
            check_length(index + 1)
            progress(picture.done)
            yield picture

    def frame_times(self, progress: Progress = silent) -> list[float]:
        """When each frame is shown. Every one is decoded, so a damaged clip is refused here."""
        with self.reading():
            return [picture.time for picture in self.pictures(progress)]

    def frames(self, progress: Progress = silent) -> Iterator[Frame]:
        """The distinct frames, one at a time. Repeats are folded into `Frame.shown`."""
        with self.reading():
            yield from _without_repeats(self._all_frames(progress))

    def bars(self, first: Picture, progress: Progress = silent) -> Bars:
        """Most clips show by their first picture that they have none. The others are read through."""
        return Bars() if is_lit_to_its_edges(gray_of(first)) else find_bars(self.pictures(lambda _: progress(0.0)))

    def _all_frames(self, progress: Progress) -> Iterator[Frame]:
        masks = self.mask[None] if self.mask is not None and self.mask.ndim == 2 else self.mask
        framing, mask, start, count = None, None, 0.0, 0
        for picture in self.pictures(progress):
            if framing is None:
                framing, start = Framing(picture, self.bars(picture, progress)), picture.time
            if masks is not None and count < len(masks):
                mask = framing.mask(as_bytes(masks[count], "the mask"))
            yield Frame(framing.resized(picture), count, picture.time - start, framing.stretch, mask)
            count += 1
        if count < 2:
            raise ClipError(
                f"it has {'one frame' if count else 'no frames'}, and geometry needs at least two. "
                "Use a video or a batch of frames."
            )
        if masks is not None and len(masks) not in (1, count):
            raise ClipError(
                f"it has {count} frames and the mask has {len(masks)}. Use one mask, or one for each frame."
            )


@dataclass(frozen=True)
class PreparedClip(Clip):
    """Frames that are at the working size already, and are scored exactly as they are."""

    prepared: tuple[Frame, ...] = ()

    @classmethod
    def of(cls, frames: Sequence[Frame]) -> "PreparedClip":
        return cls(ImageArray([frame.rgb for frame in frames]), prepared=tuple(frames))

    def frames(self, progress: Progress = silent) -> Iterator[Frame]:
        return iter(self.prepared)


def clips_at(path: AnyPath, mask: Any = None, tell: Tell = warnings.warn) -> list[Clip]:
    """One clip, under its name as it was given, or those in a folder's tree. `tell` hears of what is left out."""
    listing = list_clips(Path(path))
    for note in listing.notes():
        tell(note)
    return [Clip.open(path if found == Path(path) else found, mask) for found in listing.clips]


def working_frames(images: Any, first: int) -> list[Frame]:
    """Every one of a generator's frames (T, H, W, 3) at the working size, numbered from `first`."""
    frames, framing = [], None
    for index, picture in enumerate(ImageArray(images).pictures(), first):
        framing = framing or Framing(picture, Bars())
        frames.append(Frame(framing.resized(picture), index, index / DEFAULT_FPS, framing.stretch))
    return frames


def _without_repeats(frames: Iterator[Frame]) -> Iterator[Frame]:
    held, shown = None, 0
    held_blocks: np.ndarray = np.empty(0)
    for frame in frames:
        blocks = cv2.resize(frame.gray, None, fx=1 / _REPEAT_BLOCK, fy=1 / _REPEAT_BLOCK, interpolation=cv2.INTER_AREA)
        if held is not None and cv2.norm(blocks, held_blocks, cv2.NORM_INF) <= _REPEAT_LEVELS:
            shown += 1
            continue
        if held is not None:
            yield held if shown == 1 else replace(held, shown=shown)
        held, held_blocks, shown = frame, blocks, 1
    if held is not None:
        yield replace(held, shown=shown)
