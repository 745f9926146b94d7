"""Between ComfyUI's IMAGE and VIDEO and the library's clips."""

import hashlib
from dataclasses import replace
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
from ...vigor_core.video.containers import NUDGE, VideoFile
from ...vigor_core.video.encode import MASTER_CRF, content_hash
from ...vigor_core.video.pixels import as_bytes, is_signed
from ...vigor_core.video.sources import DEFAULT_FPS, ImageArray
from .api import Input, InputImpl, Types
from .host_videos import StreamedVideo, is_streamed, plays_its_file, video_like, waveform_of
from .progress import progress_bar
from .video_types import ClipVideo, FileVideo, SearchedVideo, as_rate, video_from_clip


def as_images(pixels: np.ndarray) -> torch.Tensor:
    """uint8 (frames, H, W, 3) as an IMAGE."""
    return torch.from_numpy(pixels).float().div_(255)


def as_png(image: torch.Tensor) -> bytes:
    Image.fromarray(as_bytes(image[..., :3], "The image")).save(data := BytesIO(), "PNG")
    return data.getvalue()


def as_video(images: torch.Tensor, fps: float, audio: Any = None, like: Any = None) -> Any:
    """`like` is the VIDEO that the frames came from, if any."""
    parts = Types.VideoComponents(images=images, frame_rate=as_rate(fps), audio=audio)
    return InputImpl.VideoFromComponents(parts) if like is None else video_like(like, parts)


def as_clip(value: Any, mask: torch.Tensor | None = None, name: str = "video", fps: float = DEFAULT_FPS) -> Clip:
    """A clip from an IMAGE or a VIDEO. A file is decoded as it is scored, never whole."""
    if isinstance(value, torch.Tensor):
        return Clip.from_array(value, fps, name, mask)
    if isinstance(value, ClipVideo | FileVideo):
        return replace(value.clip, mask=mask)
    if plays_its_file(value):
        source, trim = value.get_stream_source(), value.get_active_trim_window()
        if not isinstance(source, str):
            return Clip(VideoFile(source.getvalue(), *trim), name, mask)
        path = Path(source)
        return Clip(VideoFile(path, *trim) if any(trim) else path, path.name, mask)
    if is_streamed(value):
        return Clip(StreamedVideo(value), name, mask)
    if isinstance(value, Input.Video):
        parts = value.get_components()
        return Clip(ImageArray(parts.images, float(parts.frame_rate), waveform_of(parts.audio)), name, mask)
    raise VigorError(f"A video must be an IMAGE batch or a VIDEO, not {type(value).__name__}. Decode a latent first.")


def _is_read_from_disk(video: Any) -> bool:
    """By the library, and not by ComfyUI."""
    return isinstance(video, ClipVideo | FileVideo) or plays_its_file(video)


def as_clips(values: list[Any], masks: list[torch.Tensor] | None = None, fps: float = DEFAULT_FPS) -> list[Clip]:
    """From the lists that a node gets with `is_input_list`."""
    if masks and len(masks) not in (1, len(values)):
        raise VigorError(
            f"There are {len(values)} videos and {len(masks)} masks. Give one mask, or one for each video."
        )
    return [
        as_clip(value, masks[i % len(masks)] if masks else None, f"video {i + 1}", fps)
        for i, value in enumerate(values)
    ]


def trimmed(value: Any, keep: range, times: list[float]) -> Any:
    """The frames in `keep` with their own audio, as the same type. `times` holds when each frame is shown."""
    if isinstance(value, torch.Tensor):
        return value[keep.start : keep.stop]
    start = times[keep.start]
    end = times[keep.stop] if keep.stop < len(times) else 2 * times[-1] - times[-2]
    if _is_read_from_disk(value):
        clip = as_clip(value)
        if isinstance(file := clip.opened(), VideoFile) and file.header.regular and file.seeks_exactly:
            part = replace(file, start=file.start + start + NUDGE, duration=end - start)
            return video_from_clip(replace(clip, source=part))
        return video_from_clip(clip.excerpt(keep, start, clip.name))
    if is_streamed(value):
        return value.as_trimmed(start + NUDGE, end - start, strict_duration=False)
    # ComfyUI's own trim would compress these frames into a file first.
    parts = value.get_components()
    audio = parts.audio
    if audio is not None:
        first, last = (round(time * audio["sample_rate"]) for time in (start, end))
        audio = {**audio, "waveform": audio["waveform"][..., first:last]}
    frames = slice(keep.start, keep.stop)
    alpha = None if parts.alpha is None else parts.alpha[frames]
    kept = Types.VideoComponents(images=parts.images[frames], frame_rate=parts.frame_rate, audio=audio, alpha=alpha)
    return video_like(value, kept)


def save_mp4(video: Any, path: Path, hidden: Any = None) -> str:
    """As Save Video does, workflow included, but at a quality fit for a master. H.264 files are copied.

    Returns a hash of the content, since on some processors x264 never encodes it twice alike.
    """
    metadata = (
        None if args.disable_metadata or hidden is None else {**(hidden.extra_pnginfo or {}), "prompt": hidden.prompt}
    )
    metadata = video.tags(metadata) if isinstance(video, SearchedVideo) else metadata
    options: dict[str, Any] = {"format": Types.VideoContainer.MP4, "codec": Types.VideoCodec.H264, "metadata": metadata}
    if _is_read_from_disk(video):
        (clip := as_clip(video)).frame_times(progress_bar())  # What is left of a cut-off file would make a whole one.
        (video := video_from_clip(clip)).save_to(str(path), **options)
        if isinstance(video, ClipVideo):
            return clip.fingerprint
        return short_hash(content_hash(video.get_stream_source()), video.get_active_trim_window())
    if is_streamed(video):
        is_whole = isinstance(video.get_stream_source(), BytesIO) and not any(video.get_active_trim_window())
        video.save_to(str(path), crf=None if is_whole else MASTER_CRF, **options)  # Without a crf, H.264 is copied.
        return as_clip(video).fingerprint
    parts = video.get_components()
    digest = hashlib.sha256(str(parts.frame_rate).encode())
    for index, frame in enumerate(parts.images):
        digest.update(as_bytes(frame, f"Frame {index} of the take").tobytes())  # Encoding would hide NaN as black.
    if parts.audio:
        digest.update(parts.audio["waveform"].float().cpu().numpy().tobytes())
    # H.264 needs even sides, so an odd one loses its last line.
    height, width = (side - side % 2 for side in parts.images.shape[1:3])
    images = parts.images[:, :height, :width, :3]
    parts = replace(parts, images=(images + 1) / 2 if is_signed(images) else images)
    video_like(video, parts).save_to(str(path), crf=MASTER_CRF, **options)
    return digest.hexdigest()
