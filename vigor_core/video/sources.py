"""Decode files, folders of frames and arrays into one stream of pictures."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import av
import cv2
import numpy as np
from PIL import Image, ImageSequence

from ..util.errors import ClipError
from ..util.files import file_hash
from ..util.fingerprints import fingerprint_of

DEFAULT_FPS = 16.0
MAX_FRAMES = 36_000
MAX_SIDE = 8192
MIN_SIDE = 32

# Playlist and script formats are left out, since they make FFmpeg open other files and URLs.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,flv,ogg,asf,mxf,yuv4mpegpipe"
# Before version 19, PyAV fails on a title that is not UTF-8 unless it is given this option, which 19 refuses.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.partition(".")[0]) < 19 else {}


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


class Source(Protocol):
    """Pictures in order. It can be read more than once. Alpha is ignored, as ComfyUI ignores it."""

    def pictures(self) -> Iterator[Picture]: ...

    def fingerprint(self) -> str:
        """Of the content. Nothing is decoded for it."""
        ...


def check_length(frames: float) -> None:
    if frames > MAX_FRAMES:
        raise ClipError(f"it has more than {MAX_FRAMES:,} frames. Trim it or split it into shots.")


def check_size(width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE or min(width, height) < MIN_SIDE:
        raise ClipError(
            f"its frames are {width}x{height}. Resize it so that each side has {MIN_SIDE} to {MAX_SIDE} pixels."
        )


def _rgb_picture(rgb: np.ndarray, time: float, done: float) -> Picture:
    check_size(rgb.shape[1], rgb.shape[0])
    return Picture(av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), format="rgb24"), time, done)


@dataclass(frozen=True)
class VideoFile:
    """A video container on disk or in memory, optionally trimmed. A duration of 0 reads to the end."""

    data: Path | bytes
    start: float = 0.0
    duration: float = 0.0

    def fingerprint(self) -> str:
        return fingerprint_of(file_hash(self.data), self.start, self.duration)

    def pictures(self) -> Iterator[Picture]:
        file = io.BytesIO(self.data) if isinstance(self.data, bytes) else str(self.data.absolute())
        try:
            with av.open(file, "r", options={"format_whitelist": _CONTAINERS}, **ANY_TAGS) as container:
                yield from self._decode(container)
        except av.error.FFmpegError as error:
            raise ClipError(
                f"it is not a video, or it is damaged or cut off ({error.strerror}). Copy or export it again."
            ) from error

    def _decode(self, container: av.container.InputContainer) -> Iterator[Picture]:
        if not container.streams.video or container.streams.video[0].codec_context is None:
            raise ClipError("it has no video stream that can be decoded. Export it as H.264 in MP4.")
        stream = container.streams.video[0]
        codec = stream.codec_context
        codec.thread_type = "AUTO"
        if codec.width:
            check_size(codec.width, codec.height)
        fps = float(stream.average_rate or DEFAULT_FPS)
        declared = (container.duration or 0) / av.time_base
        length = self.duration or declared - self.start
        check_length(length * fps if self.start or self.duration or not stream.frames else stream.frames)
        pixel_aspect = float(stream.sample_aspect_ratio or 1)
        # The same rounding as ComfyUI's trim, so that both see the same frames.
        tick = stream.time_base or 1
        first, stop = int(self.start / tick), int((self.start + self.duration) / tick)
        if first:
            container.seek(first, stream=stream)

        reached, count = 0.0, 0
        for packet in container.demux():
            if packet.pts is not None and packet.time_base:
                reached = max(reached, float((packet.pts + (packet.duration or 0)) * packet.time_base))
            if packet.stream is not stream:
                continue
            if packet.is_corrupt:
                raise ClipError("the file is damaged or cut off. Copy or export it again.")
            for image in stream.decode(packet):
                pts = count / fps / tick if image.pts is None else image.pts
                count += 1
                if self.duration and pts >= stop:
                    return
                if pts >= first:
                    time = float(pts * tick) - self.start
                    done = min(time / length, 1.0) if length > 0 else 0.0
                    yield Picture(image, time, done, round(image.rotation / 90) % 4, pixel_aspect)
        if reached and declared - reached > max(0.3, 3 / fps):
            raise ClipError(
                f"the file is cut off: it ends at {reached:.1f} s of {declared:.1f} s. Copy or export it again."
            )


@dataclass(frozen=True)
class AnimatedImage:
    """An animated WebP, GIF or PNG."""

    path: Path

    def fingerprint(self) -> str:
        return file_hash(self.path)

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
class ImageFiles:
    """One image file for each frame."""

    paths: tuple[Path, ...]
    fps: float = DEFAULT_FPS

    def fingerprint(self) -> str:
        return fingerprint_of(list(map(file_hash, self.paths)), self.fps)

    def pictures(self) -> Iterator[Picture]:
        check_length(len(self.paths))
        shape = None
        for index, path in enumerate(self.paths):
            data = np.fromfile(path, np.uint8)
            bgr = cv2.imdecode(data, cv2.IMREAD_COLOR) if data.size else None
            if bgr is None:
                raise ClipError(f"the frame '{path.name}' is damaged or is not an image. Replace or remove it.")
            shape = shape or bgr.shape
            if bgr.shape != shape:
                raise ClipError(
                    f"'{path.name}' and '{self.paths[0].name}' differ in size. "
                    "Keep only the frames of one video in the folder."
                )
            yield _rgb_picture(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), index / self.fps, index / len(self.paths))


@dataclass(frozen=True)
class ImageArray:
    """Frames in memory: an array or tensor (frames, H, W, channels), as uint8 or as floats in 0..1."""

    images: Any
    fps: float = DEFAULT_FPS

    def fingerprint(self) -> str:
        return fingerprint_of(list(self.images), self.fps)

    def pictures(self) -> Iterator[Picture]:
        check_length(len(self.images))
        for index, image in enumerate(self.images):
            if image.ndim != 3 or image.shape[2] not in (1, 3, 4):
                raise ClipError(f"a frame has the shape {tuple(image.shape)}. Pass (frames, height, width, 3).")
            pixels = as_bytes(image, f"frame {index}")
            rgb = pixels.repeat(3, axis=2) if pixels.shape[2] == 1 else pixels[..., :3]
            yield _rgb_picture(rgb, index / self.fps, index / len(self.images))


def as_bytes(image: Any, what: str) -> np.ndarray:
    """An array or tensor, uint8 or in 0..1, as a uint8 array."""
    if hasattr(image, "is_floating_point"):
        image = (image.detach().float() if image.is_floating_point() else image).cpu().numpy()
    if image.dtype == np.uint8:
        return np.asarray(image)
    values = np.asarray(image, np.float32)
    low, high = float(values.min()), float(values.max())
    if not np.isfinite(low + high):
        raise ClipError(
            f"{what} has NaN or infinite pixels. This usually comes from a VAE or model in half precision: "
            "generate it again in higher precision."
        )
    if high > 16:
        raise ClipError(f"{what} has values up to {high:g}. Pass floats in 0..1, or uint8.")
    scaled = cv2.convertScaleAbs((values if low >= 0 else values.clip(0)).reshape(len(values), -1), alpha=255)
    return scaled.reshape(values.shape)
