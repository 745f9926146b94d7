"""Between ComfyUI's IMAGE and VIDEO and the library's clips."""

import hashlib
from dataclasses import replace
from fractions import Fraction
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import torch
from comfy.cli_args import args
from PIL import Image

from ...vigor_core.util.errors import VigorError
from ...vigor_core.util.files import short_hash
from ...vigor_core.video.clip import Clip
from ...vigor_core.video.encode import content_hash
from ...vigor_core.video.paths import VIDEO_SUFFIXES
from ...vigor_core.video.sources import DEFAULT_FPS, VideoFile, as_bytes
from .api import Input, InputImpl, Types
from .progress import progress_bar

_TAKE_CRF = 14


def as_images(pixels: np.ndarray) -> torch.Tensor:
    """uint8 (frames, H, W, 3) as an IMAGE."""
    return torch.from_numpy(pixels).float().div_(255)


def as_png(image: torch.Tensor) -> bytes:
    Image.fromarray(as_bytes(image[..., :3], "The image")).save(data := BytesIO(), "PNG")
    return data.getvalue()


def as_video(images: torch.Tensor, fps: float) -> Any:
    rate = Fraction(fps).limit_denominator(1001)
    return InputImpl.VideoFromComponents(Types.VideoComponents(images=images, frame_rate=rate))


def video_at(path: Path) -> Any:
    """A VIDEO that reads nothing until it is used."""
    is_container = path.suffix.lower() in VIDEO_SUFFIXES and path.is_file()
    return InputImpl.VideoFromFile(str(path)) if is_container else _PictureVideo(Clip(path, path.name))


def as_clip(value: Any, mask: torch.Tensor | None = None, name: str = "video") -> Clip:
    """A clip from an IMAGE or a VIDEO. A file is decoded as it is scored, never whole."""
    if isinstance(value, torch.Tensor):
        return Clip.from_array(value, name=name, mask=mask)
    if isinstance(value, _PictureVideo):
        return Clip(value.clip.source, value.clip.name, mask)
    if isinstance(value, InputImpl.VideoFromFile):
        source, trim = value.get_stream_source(), value.get_active_trim_window()
        if not isinstance(source, str):
            return Clip(VideoFile(source.getvalue(), *trim), name, mask)
        path = Path(source)
        return Clip(VideoFile(path, *trim) if any(trim) else path, path.name, mask)
    if isinstance(value, Input.Video):
        parts = value.get_components()
        return Clip.from_array(parts.images, float(parts.frame_rate), name, mask)
    raise VigorError(f"A video must be an IMAGE batch or a VIDEO, not {type(value).__name__}. Decode a latent first.")


def as_clips(values: list[Any], masks: list[torch.Tensor] | None) -> list[Clip]:
    """From the lists that a node gets with `is_input_list`."""
    if masks and len(masks) not in (1, len(values)):
        raise VigorError(
            f"There are {len(values)} videos and {len(masks)} masks. Give one mask, or one for each video."
        )
    return [
        as_clip(value, masks[i % len(masks)] if masks else None, f"video {i + 1}") for i, value in enumerate(values)
    ]


def trimmed(value: Any, keep: range, times: list[float]) -> Any:
    """The frames in `keep` with their own audio, as the same type. `times` holds when each frame is shown."""
    if isinstance(value, torch.Tensor):
        return value[keep.start : keep.stop]
    start = times[keep.start]
    end = times[keep.stop] if keep.stop < len(times) else 2 * times[-1] - times[-2]
    if isinstance(value, InputImpl.VideoFromFile):
        # ComfyUI rounds both ends down to ticks of the file's clock.
        offset, nudge = value.get_active_trim_window()[0], 1e-7
        return InputImpl.VideoFromFile(
            value.get_stream_source(), start_time=offset + start + nudge, duration=end - start
        )
    # ComfyUI's own trim would compress these frames into a file first.
    parts = value.get_components()
    audio = parts.audio
    if audio is not None:
        first, last = (round(time * audio["sample_rate"]) for time in (start, end))
        audio = {**audio, "waveform": audio["waveform"][..., first:last]}
    frames = slice(keep.start, keep.stop)
    alpha = None if parts.alpha is None else parts.alpha[frames]
    kept = Types.VideoComponents(images=parts.images[frames], frame_rate=parts.frame_rate, audio=audio, alpha=alpha)
    return InputImpl.VideoFromComponents(kept, bit_depth=value.get_bit_depth())


def save_mp4(video: Any, path: Path, hidden: Any = None) -> str:
    """As Save Video does, workflow included, but at a quality fit for a master. H.264 files are copied.

    Returns a hash of the content, since on some processors x264 never encodes it twice alike.
    """
    metadata = (
        None if args.disable_metadata or hidden is None else {**(hidden.extra_pnginfo or {}), "prompt": hidden.prompt}
    )
    options: dict[str, Any] = {"format": Types.VideoContainer.MP4, "codec": Types.VideoCodec.H264, "metadata": metadata}
    if isinstance(video, InputImpl.VideoFromFile):
        video.save_to(str(path), **options)
        return short_hash(content_hash(video.get_stream_source()), video.get_active_trim_window())
    parts = video.get_components()
    digest = hashlib.sha256(str(parts.frame_rate).encode())
    for index, frame in enumerate(parts.images):
        digest.update(as_bytes(frame, f"Frame {index} of the take").tobytes())  # Encoding would hide NaN as black.
    if parts.audio:
        digest.update(parts.audio["waveform"].float().cpu().numpy().tobytes())
    # H.264 needs even sides, so an odd one loses its last line.
    height, width = (side - side % 2 for side in parts.images.shape[1:3])
    parts = replace(parts, images=parts.images[:, :height, :width, :3])
    InputImpl.VideoFromComponents(parts, bit_depth=video.get_bit_depth()).save_to(str(path), crf=_TAKE_CRF, **options)
    return digest.hexdigest()


class _PictureVideo(Input.Video):
    """An animated image or a folder of frames, which ComfyUI's own VIDEO cannot read."""

    def __init__(self, clip: Clip) -> None:
        self.clip = clip

    def get_components(self) -> Any:
        pictures = list(self.clip.pictures(progress_bar()))
        fps = (len(pictures) - 1) / pictures[-1].time if pictures[-1].time else DEFAULT_FPS
        return as_video(as_images(np.stack([picture.image.to_ndarray() for picture in pictures])), fps).get_components()

    def save_to(self, *arguments: Any, **options: Any) -> None:
        InputImpl.VideoFromComponents(self.get_components()).save_to(*arguments, **options)

    def as_trimmed(self, *arguments: Any, **options: Any) -> Any:
        return InputImpl.VideoFromComponents(self.get_components()).as_trimmed(*arguments, **options)
