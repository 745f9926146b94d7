"""What a clip is read from, and the sources that are made of images."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import av
import numpy as np
from PIL import Image, ImageSequence

from ..util.errors import ClipError
from ..util.files import file_hash
from ..util.fingerprints import fingerprint_of
from .cursors import Cursors
from .pixels import as_bytes, is_signed, read_image
from .sound import Sound, Waveform

DEFAULT_FPS = 16.0
MAX_FRAMES = 36_000
MAX_SIDE = 8192
MIN_SIDE = 32


@dataclass(frozen=True)
class Picture:
    """One decoded frame at its stored size."""

    image: av.VideoFrame
    time: float
    """Seconds on the source's own clock."""
    done: float
    """Roughly the share of the source that comes before this picture."""
    turns: int = 0
    """Quarter turns, anticlockwise, that set it upright."""
    pixel_aspect: float = 1.0
    """The displayed width of a stored pixel over its height."""


class Source(ABC):
    """Pictures in order. It can be read more than once. Alpha is ignored, as ComfyUI ignores it."""

    @abstractmethod
    def pictures(self) -> Iterator[Picture]: ...

    @abstractmethod
    def fingerprint(self) -> str:
        """Of the content. Nothing is decoded for it."""

    @abstractmethod
    def frame_rate(self) -> float:
        """The mean, where it varies."""

    @cached_property
    def cached_fingerprint(self) -> str:
        """For its excerpts, since a film may have a thousand."""
        return self.fingerprint()

    def pictures_from(self, index: int, time: float) -> Iterator[Picture]:
        """From the picture with this number and time on."""
        return self._cursors.read_from(index)

    @cached_property
    def _cursors(self) -> Cursors[Picture]:
        return Cursors(self.pictures)

    def sound(self, start: float) -> Sound:
        """From this time on the pictures' clock."""
        return iter(())


def check_length(frames: float) -> None:
    if frames > MAX_FRAMES:
        raise ClipError(f"it has more than {MAX_FRAMES:,} frames. Cut it into shorter files.")


def check_size(width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE or min(width, height) < MIN_SIDE:
        raise ClipError(
            f"its frames are {width}x{height}. Resize it so that each side has {MIN_SIDE} to {MAX_SIDE} pixels."
        )


def _rgb_picture(rgb: np.ndarray, time: float, done: float) -> Picture:
    check_size(rgb.shape[1], rgb.shape[0])
    return Picture(av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), format="rgb24"), time, done)


@dataclass(frozen=True)
class Excerpt(Source):
    """Some frames of another source."""

    whole: Source
    frames: range
    time: float
    """Of the first of them, on the whole's clock."""

    def fingerprint(self) -> str:
        return fingerprint_of(self.whole.cached_fingerprint, self.frames.start, self.frames.stop)

    def frame_rate(self) -> float:
        return self._frame_rate

    @cached_property
    def _frame_rate(self) -> float:
        """Its own, where the whole's varies."""
        times, whole = [picture.time for picture in self.pictures()], self.whole.frame_rate()
        own = (len(times) - 1) / (times[-1] - times[0]) if len(times) > 1 else whole
        return whole if abs(own / whole - 1) < 0.02 else own

    def sound(self, start: float) -> Sound:
        return self.whole.sound(start)

    def pictures(self) -> Iterator[Picture]:
        pictures, count = self.whole.pictures_from(self.frames.start, self.time), 0
        for count, picture in enumerate(islice(pictures, len(self.frames)), 1):
            yield replace(picture, done=(count - 1) / len(self.frames))
        if count < len(self.frames):
            raise ClipError("its file ends before this part does. Split the file again.")


@dataclass(frozen=True)
class AnimatedImage(Source):
    """An animated WebP, GIF or PNG."""

    path: Path

    def fingerprint(self) -> str:
        return file_hash(self.path)

    def frame_rate(self) -> float:
        times = [picture.time for picture in self.pictures()]
        return (len(times) - 1) / times[-1] if times[-1] else DEFAULT_FPS

    def pictures(self) -> Iterator[Picture]:
        try:
            with Image.open(self.path) as image:
                check_size(*image.size)
                count = getattr(image, "n_frames", 1)
                check_length(count)
                time = 0.0
                for index, frame in enumerate(ImageSequence.Iterator(image)):
                    yield _rgb_picture(np.asarray(frame.convert("RGB")), time, index / count)
                    time += (frame.info.get("duration") or 1000 / DEFAULT_FPS) / 1000
        except (OSError, SyntaxError, IndexError, Image.DecompressionBombError) as error:
            raise ClipError("it is not an image, or it is damaged or cut off. Copy or export it again.") from error


@dataclass(frozen=True)
class ImageFiles(Source):
    """One image file for each frame."""

    paths: tuple[Path, ...]
    fps: float = DEFAULT_FPS

    def fingerprint(self) -> str:
        return fingerprint_of(list(map(file_hash, self.paths)), self.fps)

    def frame_rate(self) -> float:
        return self.fps

    def pictures(self) -> Iterator[Picture]:
        return self.pictures_from(0, 0.0)

    def pictures_from(self, index: int, time: float) -> Iterator[Picture]:
        check_length(len(self.paths))
        shape, signed = None, is_signed(self.paths, read_image)
        for number, path in enumerate(self.paths[index:], index):
            rgb = as_bytes(read_image(path), f"the frame '{path.name}'", signed)
            shape = shape or rgb.shape
            if rgb.shape != shape:
                raise ClipError(
                    f"'{path.name}' and '{self.paths[index].name}' differ in size. "
                    "Keep only the frames of one video in the folder."
                )
            yield _rgb_picture(rgb, number / self.fps, number / len(self.paths))


@dataclass(frozen=True)
class ImageArray(Source):
    """Frames in memory: an array or tensor (frames, H, W, channels), as uint8 or as floats in 0..1 or -1..1."""

    images: Any
    fps: float = DEFAULT_FPS
    waveform: Waveform | None = None

    def fingerprint(self) -> str:
        return fingerprint_of(list(self.images), self.fps)

    def frame_rate(self) -> float:
        return self.fps

    def sound(self, start: float) -> Sound:
        return self.waveform.sound(start) if self.waveform else iter(())

    def pictures(self) -> Iterator[Picture]:
        check_length(len(self.images))
        signed = is_signed(self.images)
        for index, image in enumerate(self.images):
            if image.ndim != 3 or image.shape[2] not in (1, 3, 4):
                raise ClipError(f"a frame has the shape {tuple(image.shape)}. Pass (frames, height, width, 3).")
            pixels = as_bytes(image, f"frame {index}", signed)
            rgb = pixels.repeat(3, axis=2) if pixels.shape[2] == 1 else pixels[..., :3]
            yield _rgb_picture(rgb, index / self.fps, index / len(self.images))
