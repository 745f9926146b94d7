"""Find the clips that a path names."""

import re
from pathlib import Path

from PIL import Image

from ..util.errors import ClipError
from .sources import AnimatedImage, ImageFiles, Source, VideoFile

VIDEO_SUFFIXES = frozenset(
    ".mp4 .m4v .mov .mkv .webm .avi .mpg .mpeg .ts .mts .m2ts .flv .ogv .wmv .mxf .3gp .y4m".split()
)
IMAGE_SUFFIXES = frozenset(".png .apng .jpg .jpeg .webp .gif .bmp .tif .tiff".split())


def clip_paths(path: Path) -> list[Path]:
    """The videos in a folder, or else its folders of frames. Any other path is one clip itself."""
    if not path.is_dir():
        return [path]
    entries = _entries(path)
    videos = [entry for entry in entries if _is_video(entry)]
    if videos:
        return videos
    if frame_files(path):
        return [path]
    return [entry for entry in entries if entry.is_dir() and frame_files(entry)] or [path]


def source_at(path: Path) -> Source:
    """The source for a video, an animated image or a folder of frames."""
    if path.is_dir():
        frames = frame_files(path)
        if not frames:
            raise ClipError("the folder holds no videos and no frames. Put videos or numbered images in it.")
        return ImageFiles(frames)
    if not path.is_file():
        raise ClipError("there is no such file or folder. Check the path.")
    if path.stat().st_size == 0:
        raise ClipError("the file is empty. Copy or export it again.")
    return AnimatedImage(path) if path.suffix.lower() in IMAGE_SUFFIXES else VideoFile(path)


def _entries(folder: Path) -> list[Path]:
    """Visible entries, with 2.png before 10.png."""

    def natural(entry: Path) -> tuple[list[int | str], str]:
        parts = re.split(r"(\d+)", entry.stem.casefold())
        return [int(part) if index % 2 else part for index, part in enumerate(parts)], entry.name

    return sorted((entry for entry in folder.iterdir() if not entry.name.startswith(".")), key=natural)


def frame_files(folder: Path) -> tuple[Path, ...]:
    return tuple(entry for entry in _entries(folder) if entry.suffix.lower() in IMAGE_SUFFIXES and entry.is_file())


def _is_video(path: Path) -> bool:
    suffix = path.suffix.lower()
    if not path.is_file() or suffix not in (".webp", ".gif", ".png", ".apng"):
        return path.is_file() and suffix in VIDEO_SUFFIXES
    try:
        with Image.open(path) as image:
            return bool(getattr(image, "is_animated", False))
    except (OSError, Image.DecompressionBombError):
        # A broken animation is listed, so that it is reported. A broken PNG is reported as a frame.
        return suffix != ".png"
