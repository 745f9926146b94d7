"""Write frames as an H.264 video or a small JPEG."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.container import OutputContainer

from ..util.errors import ClipError
from ..util.progress import Progress, silent
from .clip import Clip
from .containers import ANY_TAGS
from .sound import SAMPLE_RATE, Sound, audio_frame, layout_of
from .sources import DEFAULT_FPS, Picture
from .stills import displayed_size, upright

MASTER_CRF = 14
"""For videos that users keep and edit."""
_BT601 = 6
_HDR_TRANSFERS = (16, 18)  # PQ and HLG.
_TICK = Fraction(1, 90_000)

Save = Callable[[Path], str | None]
"""Writes a clip as an MP4. If two encodings of it may differ, it returns a hash of what it encoded."""


def write_video(
    path: Path | BytesIO,
    frames: Iterable[np.ndarray],
    fps: float = DEFAULT_FPS,
    crf: float = 16,
    sound: Iterable[np.ndarray] = (),
    tags: Mapping[str, str] | None = None,
    preset: str = "veryfast",
    times: Sequence[float] | None = None,
    colours_of: av.VideoFrame | None = None,
) -> None:
    """`frames` are (H, W, 3) uint8. Odd sides are rounded down, since 4:2:0 video needs even ones.

    The `sound` is cut off where the frames end. `times` are the seconds at which they are shown, if their rate varies.
    If `colours_of` is a frame of an HDR video, the result is marked as HDR too.
    """
    file, kind = (str(path.absolute()), None) if isinstance(path, Path) else (path, "mp4")
    with av.open(file, "w", kind, options={"movflags": "use_metadata_tags"} if tags else {}) as container:
        container.metadata.update(tags or {})
        rate = Fraction(fps).limit_denominator(1001)
        # Without cpu-independent, x264's AVX-512 code gives other bytes in each run.
        options = {"crf": str(crf), "preset": preset, "x264-params": "cpu-independent=1"}
        stream = container.add_stream("libx264", rate=rate, options=options)
        assert isinstance(stream, av.VideoStream)
        stream.codec_context.colorspace = _BT601  # What PyAV converts RGB by. Untagged, players guess from the size.
        if colours_of is not None and getattr(colours_of, "color_trc", None) in _HDR_TRANSFERS:  # From PyAV 17 on.
            stream.codec_context.color_trc = colours_of.color_trc
            stream.codec_context.color_primaries = colours_of.color_primaries
        if times:
            stream.codec_context.time_base = _TICK
        track = _SoundTrack(container, iter(sound))
        for index, rgb in enumerate(frames):
            if index == 0:
                stream.codec_context.height, stream.codec_context.width = (side - side % 2 for side in rgb.shape[:2])
            frame, time = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), format="rgb24"), index / fps
            if times:
                frame.pts = round((time := times[index] - times[0]) / _TICK)
            container.mux(stream.encode(frame))
            track.write_until(time + 1 / fps)
        container.mux(stream.encode())
        track.finish()


def uneven_times(clip: Clip, progress: Progress = silent) -> list[float] | None:
    """When each frame is shown, if any is more than a frame away from a steady rate."""
    times, fps = clip.frame_times(progress), clip.opened().frame_rate()
    return times if any(abs((time - times[0]) * fps - index) > 1 for index, time in enumerate(times)) else None


def write_clip(path: Path | BytesIO, clip: Clip, progress: Progress = silent, **options: Any) -> None:
    """Encode a clip again, upright and with its sound, one frame at a time. The options are those of `write_video`."""
    write_drawn(path, clip, lambda index, rgb: rgb, None, progress, **options)


def write_drawn(
    path: Path | BytesIO,
    clip: Clip,
    draw: Callable[[int, np.ndarray], np.ndarray],
    long_side: int | None,
    progress: Progress = silent,
    **options: Any,
) -> None:
    """The same, no larger than `long_side`, with each frame passed through `draw` together with its number."""

    def read() -> Iterator[Picture]:
        with clip.reading():
            yield from clip.pictures(progress)

    if (first := next(pictures := read(), None)) is None:
        raise ClipError(f"'{clip.name}' has no frames. Copy or export it again.")
    source, size = clip.opened(), displayed_size(first, long_side)
    frames = (draw(index, upright(picture, size)) for index, picture in enumerate(chain([first], pictures)))
    write_video(path, frames, source.frame_rate(), sound=source.sound(first.time), colours_of=first.image, **options)


class _SoundTrack:
    """Writes the sound in step with the pictures, so that neither piles up in memory."""

    def __init__(self, container: OutputContainer, blocks: Sound) -> None:
        self._container, self._blocks, self._written = container, blocks, 0
        self._block = next(blocks, None)
        self._stream = None
        if self._block is not None:
            self._stream = container.add_stream("aac", rate=SAMPLE_RATE, layout=layout_of(len(self._block)))

    def write_until(self, time: float) -> None:
        while self._stream and self._block is not None and (wanted := round(time * SAMPLE_RATE) - self._written) > 0:
            frame, rest = audio_frame(self._block[:, :wanted]), self._block[:, wanted:]
            frame.pts, self._written = self._written, self._written + frame.samples
            self._container.mux(self._stream.encode(frame))
            self._block = rest if rest.size else next(self._blocks, None)

    def finish(self) -> None:
        if self._stream:
            self._container.mux(self._stream.encode())


def content_hash(video: str | BytesIO) -> str:
    """Of the pictures and sound. The workflow in the metadata changes whenever a node is moved."""
    digest = hashlib.sha256()
    with av.open(video, "r", **ANY_TAGS) as container:
        for packet in container.demux():
            digest.update(bytes(packet))
    return digest.hexdigest()


def saved(save: Save, path: Path) -> str:
    """Write a clip, and return what tells it from any other."""
    return save(path) or content_hash(str(path.absolute()))


def thumbnail(rgb: np.ndarray) -> bytes:
    """A JPEG of half the size."""
    small = cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", cv2.cvtColor(small, cv2.COLOR_RGB2BGR), (cv2.IMWRITE_JPEG_QUALITY, 75))[1].tobytes()
