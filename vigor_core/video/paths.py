"""Find the clips that a path names."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image

from ..util.errors import ClipError
from .containers import VideoFile
from .sources import AnimatedImage, ImageFiles, Source

VIDEO_SUFFIXES = frozenset(
    ".mp4 .m4v .mov .mkv .webm .avi .mpg .mpeg .ts .mts .m2ts .flv .ogv .wmv .mxf .3gp .y4m".split()
)
IMAGE_SUFFIXES = frozenset(".png .apng .jpg .jpeg .webp .gif .bmp .tif .tiff .exr".split())
# Captions, records and the like, which nobody takes for a video.
_SIDECAR_SUFFIXES = frozenset(".txt .json .jsonl .csv .md .srt .xml .toml .yaml .ini .db .npz .safetensors".split())
AUDIO_TWIN = "-audio"
"""VideoHelperSuite saves a video with sound twice: silent, and under its name with this ending."""
_MOST_NAMED = 3


@dataclass
class Listing:
    """The clips under a path, and what was left out."""

    root: Path
    clips: list[Path] = field(default_factory=list)
    left_out: dict[str, list[Path]] = field(default_factory=dict)
    """By the reason."""

    def leave_out(self, paths: Sequence[Path], reason: str) -> None:
        if paths:
            self.left_out.setdefault(reason, []).extend(paths)

    def name_of(self, path: Path) -> str:
        return path.name if path == self.root else path.relative_to(self.root).as_posix()

    def notes(self) -> list[str]:
        """One sentence for each reason."""

        def named(paths: list[Path]) -> str:
            more = f" and {len(paths) - _MOST_NAMED:,} more" if len(paths) > _MOST_NAMED else ""
            return ", ".join(f"'{self.name_of(path)}'" for path in paths[:_MOST_NAMED]) + more

        return [f"Left out {named(paths)}: {reason}." for reason, paths in self.left_out.items()]


def list_clips(path: Path) -> Listing:
    """The videos and the folders of frames in a folder's whole tree. Any other path is one clip itself."""
    listing = Listing(path)
    if path.is_dir():
        _walk(path, listing, set())
        _drop_thumbnail_folders(listing)
    listing.clips = listing.clips or [path]  # Reading it then says what is wrong.
    return listing


def _walk(folder: Path, listing: Listing, visited: set[Path]) -> bool:
    """Returns whether there is a video in it or below it."""
    if folder.resolve() in visited:
        listing.leave_out([folder], "a link to a folder that is listed already")
        return False
    visited.add(folder.resolve())
    try:
        entries = _entries(folder)
    except OSError:
        listing.leave_out([folder], "the folder cannot be opened, so check its permissions")
        return False
    folders = [entry for entry in entries if entry.is_dir()]
    videos = [entry for entry in entries if _is_video(entry)]
    others = set(entries).difference(folders, videos)
    pictures = [entry for entry in entries if entry in others and entry.suffix.lower() in IMAGE_SUFFIXES]
    known = IMAGE_SUFFIXES | _SIDECAR_SUFFIXES
    listing.leave_out(
        [entry for entry in entries if entry in others and entry.suffix.lower() not in known],
        "not a type of video that can be read",
    )
    with_sound = {video.name for video in videos if video.stem.endswith(AUDIO_TWIN)}
    silent = {video for video in videos if f"{video.stem}{AUDIO_TWIN}{video.suffix}" in with_sound}
    listing.leave_out(sorted(silent), f"the same video as its {AUDIO_TWIN} twin, without the sound")
    listing.clips += [video for video in videos if video not in silent]

    place = len(listing.clips)
    below = [_walk(each, listing, visited) for each in folders]
    has_videos = bool(videos) or any(below)
    if has_videos:
        listing.leave_out(pictures, "pictures beside videos count as thumbnails, so give frames a folder of their own")
    elif len(pictures) > 1:
        listing.clips.insert(place, folder)
    else:
        listing.leave_out(pictures, "one picture is not a video")
    return has_videos


def _drop_thumbnail_folders(listing: Listing) -> None:
    names = {name for clip in listing.clips if not clip.is_dir() for name in (clip.stem, clip.name)}
    thumbnails = [clip for clip in listing.clips if clip.is_dir() and all(f.stem in names for f in frame_files(clip))]
    listing.leave_out(thumbnails, "its pictures are named after the videos, so they are thumbnails")
    listing.clips = [clip for clip in listing.clips if clip not in thumbnails]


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

    return sorted((folder / name for name in os.listdir(folder) if not name.startswith(".")), key=natural)


def frame_files(folder: Path) -> tuple[Path, ...]:
    return tuple(entry for entry in _entries(folder) if entry.suffix.lower() in IMAGE_SUFFIXES and entry.is_file())


def _is_video(path: Path) -> bool:
    suffix = path.suffix.lower()
    if not path.is_file() or suffix not in (".webp", ".gif", ".png", ".apng"):
        return suffix in VIDEO_SUFFIXES and not path.is_dir()  # A broken link is listed, so that it is reported.
    try:
        with Image.open(path) as image:
            return bool(getattr(image, "is_animated", False))
    except (OSError, Image.DecompressionBombError):
        # A broken animation is listed, so that it is reported. A broken PNG is reported as a frame.
        return suffix != ".png"
