"""VIDEO objects that keep their clip's name and caption, and read and save the files that ComfyUI's own cannot."""

import json
from fractions import Fraction
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import torch
from comfy.cli_args import args

from ...vigor_core.util.errors import ClipError
from ...vigor_core.video.clip import Clip
from ...vigor_core.video.containers import VideoFile
from ...vigor_core.video.encode import MASTER_CRF, write_clip
from ...vigor_core.video.sound import SAMPLE_RATE
from ...vigor_core.video.stills import displayed_size, upright
from .api import Input, InputImpl, Types
from .progress import progress_bar

SEED_PATH_TAG = "vigor_seed_path"


def as_rate(fps: float) -> Fraction:
    return Fraction(fps).limit_denominator(1001)


def video_from_clip(clip: Clip) -> Any:
    """A VIDEO whose frames are read only when it is used. If it cannot be read, that is when it says so."""
    try:
        source = clip.opened()
        if isinstance(source, VideoFile) and source.header.regular:
            return FileVideo(clip, source)
    except (ClipError, OSError):
        pass
    return ClipVideo(clip)


class ClipVideo(Input.Video):
    """Read by the library: frames, animated images, excerpts, and files with an odd clock or a cover picture."""

    def __init__(self, clip: Clip) -> None:
        self.clip = clip

    def get_dimensions(self) -> tuple[int, int]:
        with self.clip.reading():
            if (first := next(self.clip.pictures(), None)) is None:
                raise ClipError("it has no frames. Copy or export it again.")
        return displayed_size(first)

    def get_frame_rate(self) -> Fraction:
        with self.clip.reading():
            return as_rate(self.clip.opened().frame_rate())

    def get_frame_count(self) -> int:
        return len(self.clip.frame_times())

    def get_duration(self) -> float:
        return float(self.get_frame_count() / self.get_frame_rate())

    def get_components(self) -> Any:
        size, rate = self.get_dimensions(), self.get_frame_rate()
        with self.clip.reading():
            start = next(self.clip.pictures()).time
            pixels = np.stack([upright(picture, size) for picture in self.clip.pictures(progress_bar())])
            audio = self._audio(start, round(len(pixels) / rate * SAMPLE_RATE))
        return Types.VideoComponents(images=torch.from_numpy(pixels).float().div_(255), frame_rate=rate, audio=audio)

    def _audio(self, start: float, samples: int) -> dict[str, Any] | None:
        blocks = []
        for block in self.clip.opened().sound(start):
            blocks.append(block[:, :samples])
            if (samples := samples - block.shape[1]) <= 0:
                break
        return {"waveform": torch.from_numpy(np.hstack(blocks))[None], "sample_rate": SAMPLE_RATE} if blocks else None

    def save_to(
        self,
        path: str | BytesIO,
        format: Any = None,
        codec: Any = None,
        metadata: dict[str, Any] | None = None,
        bit_depth: int | None = None,
        crf: float | None = None,
        **_: Any,
    ) -> None:
        """Always as 8-bit H.264."""
        tags = {key: json.dumps(value) for key, value in (metadata or {}).items()}
        target = path if isinstance(path, BytesIO) else Path(path)
        write_clip(target, self.clip, progress_bar(), crf=MASTER_CRF if crf is None else crf, tags=tags)

    def as_trimmed(self, *arguments: Any, **options: Any) -> Any:
        return InputImpl.VideoFromComponents(self.get_components()).as_trimmed(*arguments, **options)


class FileVideo(InputImpl.VideoFromFile):
    """ComfyUI's own, which would copy any codec into an MP4, and refuses to encode an odd side."""

    def __init__(self, clip: Clip, file: VideoFile) -> None:
        data = BytesIO(file.data) if isinstance(file.data, bytes) else str(file.data)
        super().__init__(data, start_time=file.start, duration=file.duration)
        self.clip, self._fits_mp4 = clip, file.header.fits_mp4
        self._has_odd_side = any(side % 2 for side in file.header.size)

    def save_to(self, path: str | BytesIO, *arguments: Any, **options: Any) -> None:
        if self._has_odd_side:
            return ClipVideo(self.clip).save_to(path, *arguments, **options)
        if not self._fits_mp4 and str(path).lower().endswith(".mp4") and options.get("crf") is None:
            options["crf"] = MASTER_CRF
        super().save_to(path, *arguments, **options)


class SearchedVideo(InputImpl.VideoFromComponents):
    """A search's result. Whatever saves it also saves its seed path."""

    def __init__(self, images: torch.Tensor, fps: float, seed_path: str, audio: Any = None) -> None:
        super().__init__(Types.VideoComponents(images=images, frame_rate=as_rate(fps), audio=audio))
        self.seed_path = seed_path

    def tags(self, others: dict[str, Any] | None) -> dict[str, Any] | None:
        return others if args.disable_metadata else {**(others or {}), SEED_PATH_TAG: self.seed_path}

    def save_to(self, path: Any, *arguments: Any, metadata: dict[str, Any] | None = None, **options: Any) -> None:
        super().save_to(path, *arguments, metadata=self.tags(metadata), **options)
