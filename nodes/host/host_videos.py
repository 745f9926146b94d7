"""What a VIDEO of ComfyUI's is, on each version of ComfyUI. Later ones can crop a file, and know colour spaces."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import av
import torch

from ...vigor_core.video.sound import Sound, Waveform
from ...vigor_core.video.sources import Picture, Source, check_length
from .api import InputImpl

_HDR = ("HDR", "HDR PQ")


def plays_its_file(video: Any) -> bool:
    """Whether its file and its trim say all there is to it."""
    if not isinstance(video, InputImpl.VideoFromFile):
        return False
    if hasattr(video, "get_backing_file"):
        return video.get_backing_file() is not None
    if not hasattr(video, "as_cropped"):
        return True
    return video.get_dimensions() == InputImpl.VideoFromFile(video.get_stream_source()).get_dimensions()


def is_streamed(video: Any) -> bool:
    """Whether it is an edit of a file that ComfyUI itself can read, trim and save a few frames at a time."""
    return isinstance(video, InputImpl.VideoFromFile) and hasattr(video, "decode_chunked")


def video_like(original: Any, parts: Any) -> Any:
    """A VIDEO of these components, with the original's bit depth and colour space."""
    options = {"bit_depth": original.get_bit_depth()}
    if hasattr(original, "get_color_space") and (space := original.get_color_space()) in _HDR:
        options["color_space"] = space
    return InputImpl.VideoFromComponents(parts, **options)


def waveform_of(audio: Any) -> Waveform | None:
    return Waveform(audio["waveform"][0].float().cpu().numpy(), int(audio["sample_rate"])) if audio else None


@dataclass(frozen=True, eq=False)
class StreamedVideo(Source):
    """A trimmed or cropped file, which ComfyUI decodes a few frames at a time."""

    video: Any

    def frame_rate(self) -> float:
        return float(self.video.get_frame_rate())

    def fingerprint(self) -> str:
        digest = hashlib.sha256(f"{self.frame_rate()} {self.video.get_dimensions()}".encode())
        for frame in self._frames():
            digest.update(frame.tobytes())
        return digest.hexdigest()

    def sound(self, start: float) -> Sound:
        return waveform.sound(start) if (waveform := waveform_of(self.video.get_audio())) else iter(())

    def pictures(self) -> Iterator[Picture]:
        fps = self.frame_rate()
        check_length(count := max(round(self.video.get_duration() * fps), 1))
        for index, frame in enumerate(self._frames()):
            yield Picture(av.VideoFrame.from_ndarray(frame, format="rgb24"), index / fps, min(index / count, 1.0))

    def _frames(self) -> Iterator[Any]:
        for chunk in self.video.decode_chunked(dtype=torch.uint8):
            yield from chunk.images.contiguous().numpy()
