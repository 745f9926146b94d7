"""Find the clips that a path names."""

import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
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
OUTPUT_MARK = ".vigor-output"
"""An empty file in a folder that the command fills inside the tree that it reads."""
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


def list_clips(path: Path, subfolders: bool = True, may_read: Callable[[Path], bool] = lambda path: True) -> Listing:
    """The videos and the folders of frames in a folder's whole tree. Any other path is one clip itself.

    `may_read` is asked about each subfolder and each link before it is opened.
    """
    listing, visited = Listing(path), set[Path]()

    def walk(folder: Path) -> bool:
        """Returns whether there is a video in it or below it."""
        if reason := _why_not_entered(folder, visited, is_root=folder == path):
            listing.leave_out([folder], reason)
            return False
        visited.add(folder.resolve())
        entries = _entries(folder)
        listing.leave_out(_hidden(folder), "hidden, since the name starts with a dot")
        refused = {entry for entry in entries if (entry.is_dir() or entry.is_symlink()) and not may_read(entry)}
        listing.leave_out(sorted(refused), "a link that leads outside the folders that may be read")
        folders = [entry for entry in entries if entry not in refused and entry.is_dir()]
        refused.update(folders)
        has_videos, pictures = _add_videos([entry for entry in entries if entry not in refused], listing)
        place = len(listing.clips)
        if subfolders:
            has_videos |= any([walk(each) for each in folders])  # noqa: C419 - Every one must be walked.
        else:
            listing.leave_out(folders, "subfolders are turned off")
        if reason := _why_not_frames(folder, pictures, has_videos, is_root=folder == path):
            listing.leave_out(pictures, reason)
        else:
            listing.clips.insert(place, folder)
        return has_videos

    if path.is_dir():
        walk(path)
        _drop_thumbnail_folders(listing)
    listing.clips = listing.clips or [path]  # Reading it then says what is wrong.
    return listing


def _why_not_entered(folder: Path, visited: set[Path], is_root: bool) -> str:
    if folder.resolve() in visited:
        return "a link to a folder that is listed already"
    try:
        is_output = OUTPUT_MARK in os.listdir(folder)
    except OSError:
        return "the folder cannot be opened, so check its permissions"
    return "VIGOR wrote this folder from the others" if is_output and not is_root else ""


def _add_videos(files: list[Path], listing: Listing) -> tuple[bool, list[Path]]:
    """Returns whether there are any, and the still pictures among the files."""
    videos, pictures = [], []
    for file in files:
        if _is_video(file):
            videos.append(file)
        elif file.suffix.lower() in IMAGE_SUFFIXES:
            pictures.append(file)
        elif file.suffix.lower() not in _SIDECAR_SUFFIXES:
            listing.leave_out([file], "not a type of video that can be read")
    twins = {
        video.with_name(video.name.replace(f"{AUDIO_TWIN}.", ".")): video
        for video in videos
        if video.stem.endswith(AUDIO_TWIN)
    }
    silent = {video for video in videos if video in twins and _start_alike(video, twins[video])}
    listing.leave_out(sorted(silent), f"the same video as its {AUDIO_TWIN} twin, without the sound")
    listing.clips += [video for video in videos if video not in silent]
    return bool(videos), pictures


def _start_alike(*videos: Path) -> bool:
    try:
        first, second = (next(VideoFile(video).pictures(), None) for video in videos)
    except (ClipError, OSError):
        return False
    if first is None or second is None:
        return False
    a, b = (each.image.reformat(32, 32, "gray", interpolation="AREA").to_ndarray() for each in (first, second))
    return bool(np.abs(a.astype(int) - b).mean() < 3)


def _why_not_frames(folder: Path, pictures: list[Path], has_videos: bool, is_root: bool) -> str:
    """A folder that the user named is taken at their word, whatever its pictures are called."""
    if has_videos:
        return "pictures beside or above videos count as thumbnails, so give frames a folder of their own"
    if len(pictures) < 2:
        return "one picture is not a video"
    if not is_root and re.search(r"thumb(s|nails?)?\b", folder.name.casefold()):
        return "the folder's name says that they are thumbnails"
    patterns = Counter(re.sub(r"\d+", "0", picture.stem.casefold()) for picture in pictures)
    if not is_root and max(patterns.values()) <= len(pictures) / 2:
        return "not numbered like the frames of one video"
    return ""


def _drop_thumbnail_folders(listing: Listing) -> None:
    """Those in which each picture is named after another video: `a.png`, `a_thumb.png` or `poster-a.jpg`."""
    names = {clip.stem.removesuffix(AUDIO_TWIN) for clip in listing.clips if not clip.is_dir()}

    def video_named(stem: str) -> str | None:
        breaks = [match.start() for match in re.finditer(r"[\W_]", stem)]
        parts = stem, *(stem[:at] for at in breaks), *(stem[at + 1 :] for at in breaks)
        return max(names.intersection(parts), key=len, default=None)

    def holds_thumbnails(folder: Path) -> bool:
        videos = [video_named(file.stem) for file in frame_files(folder)]
        return None not in videos and len(set(videos)) == len(videos)

    thumbnails = {clip for clip in listing.clips if clip.is_dir() and holds_thumbnails(clip)}
    listing.leave_out(sorted(thumbnails), "its pictures are named after the videos, so they are thumbnails")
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


def _hidden(folder: Path) -> list[Path]:
    """Folders and videos, without the `._` files that macOS leaves beside each file."""
    entries = (folder / name for name in sorted(os.listdir(folder)) if re.match(r"\.[^_]", name))
    return [entry for entry in entries if entry.suffix.lower() in VIDEO_SUFFIXES or entry.is_dir()]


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
