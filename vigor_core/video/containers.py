"""Video files: their header, their pictures and their sound."""

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from ..util.errors import ClipError
from ..util.files import file_hash
from ..util.fingerprints import fingerprint_of
from .sound import Sound, sound_from
from .sources import DEFAULT_FPS, MAX_FRAMES, Picture, Source, check_length, check_size

# Playlist and script formats are left out, since they make FFmpeg open other files and URLs.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,flv,ogg,asf,mxf,yuv4mpegpipe"
# Before version 19, PyAV fails on a title that is not UTF-8 unless it is given this option, which 19 refuses.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.partition(".")[0]) < 19 else {}
# These have no index and no stated length. People join them by appending one file to another.
_STREAMS = ("mpegts", "mpeg")
# These store the time at which each frame is shown. AVI and others have only that of its decoding, or a rough index.
_INDEXED = ("mov", "matroska")
_STILL_CODECS = ("mjpeg", "png", "bmp", "webp", "gif", "tiff")
_MP4_CODECS = ("h264", "hevc", "av1", "vp9", "mpeg4", "aac", "mp3", "opus", "ac3", "eac3", "alac", "flac")
_LONGEST_STEP = 1.0  # Seconds between two frames of a stream. A longer step is a joint.
NUDGE = 1e-7
"""Added to a frame's time, so that rounding it down to a tick of the file's clock gives that frame."""


@dataclass(frozen=True)
class Header:
    fps: float
    size: tuple[int, int]
    regular: bool
    """Whether any reader gets it right: the video is its first picture track, and its clock runs steadily from 0."""
    fits_mp4: bool
    """Whether its tracks can be copied into an MP4 as they are."""
    can_seek: bool
    """Whether it has an index at all. `VideoFile.seeks_exactly` says if that leads to the very frame."""
    tags: Mapping[str, str]


@dataclass(frozen=True)
class VideoFile(Source):
    """A video container on disk or in memory, optionally trimmed. A duration of 0 reads to the end."""

    data: Path | bytes
    start: float = 0.0
    duration: float = 0.0

    def fingerprint(self) -> str:
        return fingerprint_of(file_hash(self.data), self.start, self.duration)

    def frame_rate(self) -> float:
        return self.header.fps

    @cached_property
    def header(self) -> Header:
        with self._opened() as container:
            stream, can_seek = _main_stream(container), container.format.name not in _STREAMS
            starts_at_zero = (stream.start_time or 0) * (stream.time_base or 0) < 0.5
            tracks = (each.codec_context for each in container.streams if each.type in ("video", "audio", "subtitle"))
            return Header(
                fps=_frame_rate(stream),
                size=(stream.codec_context.width, stream.codec_context.height),
                regular=can_seek and starts_at_zero and stream is container.streams.video[0],
                fits_mp4=all(codec is None or codec.codec.canonical_name in _MP4_CODECS for codec in tracks),
                can_seek=can_seek,
                tags={key.lower(): value for key, value in container.metadata.items()},
            )

    @cached_property
    def seeks_exactly(self) -> bool:
        """An AVI that was copied into another container keeps its frames' times out of order."""
        with self._opened() as container:
            if not container.format.name.startswith(_INDEXED):
                return False
            times = [image.pts for image in islice(container.decode(_main_stream(container)), 16)]
        return all(None not in pair and pair[0] < pair[1] for pair in pairwise(times))  # type: ignore[operator]

    def pictures(self) -> Iterator[Picture]:
        with self._opened() as container:
            try:
                yield from self._decode(container)
            finally:
                # Closing waits for the decoder's threads while it holds the GIL. Those need the GIL too, once
                # anything has turned PyAV's logging on, as torchvision does. Flushing waits for them without it.
                for stream in container.streams.video:
                    if stream.codec_context is not None and stream.codec_context.is_open:
                        stream.codec_context.flush_buffers()

    def pictures_from(self, index: int, time: float) -> Iterator[Picture]:
        if not self.seeks_exactly:
            return super().pictures_from(index, time)
        if not index:
            return self.pictures()
        rest = replace(self, start=self.start + time + NUDGE, duration=max(self.duration - time, 0.0))
        return (replace(picture, time=picture.time + time) for picture in rest.pictures())

    def sound(self, start: float) -> Sound:
        with self._opened() as container:
            # The last track, as in ComfyUI.
            for stream in [each for each in container.streams.audio if each.codec_context is not None][-1:]:
                if self.start + start > 1 and self.header.can_seek:
                    container.seek(int((self.start + start - 0.5) * av.time_base))
                yield from sound_from(container.decode(stream), self.start + start)

    @contextmanager
    def _opened(self) -> Iterator[InputContainer]:
        file = io.BytesIO(self.data) if isinstance(self.data, bytes) else str(self.data.absolute())
        try:
            with av.open(file, "r", container_options={"format_whitelist": _CONTAINERS}, **ANY_TAGS) as container:
                yield container
        except av.error.FFmpegError as error:
            raise ClipError(
                f"it is not a video, or it is damaged or cut off ({error.strerror}). Copy or export it again."
            ) from error

    def _expected_frames(self, container: InputContainer, stream: av.VideoStream) -> float:
        """From the header. If that is past the limit they are counted, since long audio or a late start inflates it."""
        seconds = self.duration or (container.duration or 0) / av.time_base - self.start
        expected = seconds * _frame_rate(stream) if self.start or self.duration or not stream.frames else stream.frames
        if expected > MAX_FRAMES:
            with self._opened() as again:
                packets = (each for each in again.demux(_main_stream(again)) if each.size)
                kept = (each for each in packets if (each.pts or 0) * (each.time_base or 0) >= self.start)
                expected = sum(1 for _ in islice(kept, MAX_FRAMES + 1))
            check_length(expected)
        return expected

    def _decode(self, container: InputContainer) -> Iterator[Picture]:
        stream = _main_stream(container)
        codec = stream.codec_context
        codec.thread_type = "AUTO"
        if codec.width:
            check_size(codec.width, codec.height)
        fps, expected = _frame_rate(stream), max(self._expected_frames(container, stream), 1)
        pixel_aspect = float(stream.sample_aspect_ratio or 1)
        # The same rounding as ComfyUI's trim, so that both see the same frames.
        tick = stream.time_base or 1
        first, stop = int(self.start / tick), int((self.start + self.duration) / tick)
        if first:
            container.seek(first, stream=stream)

        is_stream, is_indexed = container.format.name in _STREAMS, container.format.name.startswith(_INDEXED)
        shown, offset, last = 0, -self.start, None
        for count, image in enumerate(_intact_frames(container, stream)):
            pts = count / fps / tick if image.pts is None else image.pts
            if self.duration and pts >= stop:
                return
            if pts >= first or not first:
                time = float(pts * tick) + offset
                if last is not None and is_stream and not 0 < time - last <= _LONGEST_STEP:
                    offset, time = offset + last + 1 / fps - time, last + 1 / fps
                elif last is not None and time <= last:  # Where times are sought, half a step lets them catch up.
                    time = last + (0.5 if is_indexed else 1) / fps
                yield Picture(image, time, min(shown / expected, 1.0), round(image.rotation / 90) % 4, pixel_aspect)
                shown, last = shown + 1, time


def _frame_rate(stream: av.VideoStream) -> float:
    return float(stream.average_rate or stream.guessed_rate or DEFAULT_FPS)


def _main_stream(container: InputContainer) -> av.VideoStream:
    """A cover picture is a video track too, and may come first."""

    def likelihood(stream: av.VideoStream) -> tuple[bool, ...]:
        disposition = stream.disposition
        return (
            not disposition & av.stream.Disposition.attached_pic,
            stream.frames != 1,
            stream.codec_context.name not in _STILL_CODECS,
            bool(disposition & av.stream.Disposition.default),
        )

    streams = [stream for stream in container.streams.video if stream.codec_context is not None]
    if not streams:
        raise ClipError("it has no video stream that can be decoded. Export it as H.264 in MP4.")
    return max(streams, key=likelihood)


def _intact_frames(container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
    """Each joint of a stream is flagged as a damaged packet, so there only the decoder's word counts."""
    is_stream, reached = container.format.name in _STREAMS, 0.0
    for packet in container.demux():
        if packet.pts is not None and packet.time_base:
            reached = max(reached, float((packet.pts + (packet.duration or 0)) * packet.time_base))
        if packet.stream is not stream:
            continue
        images = stream.decode(packet)
        if any(image.is_corrupt for image in images) if is_stream else packet.is_corrupt:
            raise ClipError("the file is damaged or cut off. Copy or export it again.")
        yield from images
    declared = (container.duration or 0) / av.time_base
    if reached and not is_stream and declared - reached > max(0.3, 3 / _frame_rate(stream)):
        raise ClipError(
            f"the file is cut off: it ends at {reached:.1f} s of {declared:.1f} s. Copy or export it again."
        )
