"""A flat folder of videos, each beside a caption of the same name, as musubi-tuner and ai-toolkit read them."""

import itertools
import shutil
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..util.errors import ClipError, VigorError
from ..util.files import AnyPath, atomic_write, commit, file_hash, remove_stale_temp_files, temp_file
from ..util.progress import Progress, silent, with_progress
from ..util.words import counted
from ..video.clip import Clip
from ..video.containers import VideoFile
from ..video.encode import MASTER_CRF, write_clip
from ..video.names import readable_names
from ..video.paths import AUDIO_TWIN, VIDEO_SUFFIXES

_TRAINERS_READ = (".mp4", ".mov", ".webm", ".mkv", ".avi")
_LONGEST_CAPTION = 100_000  # Bytes.


@dataclass(frozen=True)
class Dataset:
    videos: tuple[Path, ...]
    without_caption: int
    """How many of them have an empty caption file."""
    others: int
    """How many videos the folder holds besides."""
    failures: tuple[str, ...]
    """Why each clip that is not there could not be read."""

    def summary(self, folder_name: str) -> str:
        sentences = [f"Exported {counted(len(self.videos), 'video')} to '{folder_name}'."]
        if self.without_caption:
            sentences.append(
                f"Captions are empty for {self.without_caption:,}: fill in their .txt files before you train."
            )
        if self.others:
            sentences.append(f"The folder also holds {self.others:,} from before, which a trainer would read too.")
        if self.failures:
            sentences.append(f"Left out {counted(len(self.failures), 'video')}:")
        return "\n".join([" ".join(sentences), *self.failures])


def export_dataset(clips: Sequence[Clip], folder: AnyPath, caption: str = "", progress: Progress = silent) -> Dataset:
    """`caption` is for clips without one of their own. No file is ever replaced, and a second run adds no copies.

    A clip that cannot be read, or whose caption cannot, is left out and named. It is an error if all are.
    """
    folder = Path(folder)
    check_apart(clips, folder)
    target, videos, failures, empty = _Folder(folder), [], [], 0
    for (clip, step), stem in zip(with_progress(clips, progress), readable_names(clips), strict=True):
        try:
            text = caption_of(clip) or caption.strip()
            videos.append(video := target.add(clip, stem, step))
        except ClipError as error:
            failures.append(str(error))
            continue
        # The caption in the folder may have been edited since.
        if not (file := video.with_suffix(".txt")).exists() or not file.stat().st_size:
            atomic_write(file, text.encode(errors="replace"))
        empty += not file.stat().st_size
    if failures and not videos:
        raise ClipError(failures[0])
    return Dataset(tuple(videos), empty, target.count - len(videos), tuple(failures))


def check_apart(clips: Sequence[Clip], folder: Path) -> None:
    """Copies among the sources would be read as sources by the next run."""
    target = folder.resolve()
    for path in filter(None, (clip.path for clip in clips)):
        if path.resolve().is_relative_to(target):
            raise VigorError(f"'{folder}' holds '{path.name}', which is a source. Name another folder.")


def caption_file(clip: Clip) -> Path | None:
    """The text file of the same name beside it."""
    if clip.caption is not None or (path := clip.path) is None:
        return None
    stem = path.name if path.is_dir() else path.stem
    files = (
        path.parent / f"{name}{suffix}" for name in (stem, stem.removesuffix(AUDIO_TWIN)) for suffix in (".txt", ".TXT")
    )
    return next((file for file in files if file.is_file()), None)


def caption_of(clip: Clip) -> str:
    if (file := caption_file(clip)) is None:
        return (clip.caption or "").strip()
    if file.stat().st_size > _LONGEST_CAPTION:
        raise ClipError(f"The caption '{file}' is longer than {_LONGEST_CAPTION // 1000} kB. Shorten or remove it.")
    try:
        if "\0" in (text := file.read_text(encoding="utf-8-sig")):
            raise UnicodeError
    except UnicodeError as error:
        raise ClipError(f"The caption '{file}' is not UTF-8 text. Save it as UTF-8, and export again.") from error
    return text.strip()


class _Folder:
    def __init__(self, path: Path) -> None:
        path.mkdir(parents=True, exist_ok=True)
        remove_stale_temp_files(path)
        videos = sorted(file for file in path.iterdir() if file.suffix.lower() in VIDEO_SUFFIXES)
        self._path, self.count = path, len(videos)
        self._stems = {video.stem.casefold() for video in videos}  # Two of one stem would share a caption.
        self._earlier_by_size: dict[int, list[Path]] = defaultdict(list)
        for video in videos:
            self._earlier_by_size[video.stat().st_size].append(video)

    def add(self, clip: Clip, stem: str, progress: Progress) -> Path:
        original = _copyable(clip)
        suffix = original.suffix.lower() if original else ".mp4"
        with temp_file(self._path, suffix) as temporary:
            if original is None:
                write_clip(temporary, clip, progress, crf=MASTER_CRF)
            if earlier := self._claim_earlier_copy(original or temporary):
                return earlier
            if original:
                clip.frame_times(progress)  # A damaged file would stop a trainer.
                shutil.copyfile(original, temporary)
            names = itertools.chain([stem], (f"{stem} ({number})" for number in itertools.count(2)))
            name = next(name for name in names if name.casefold() not in self._stems)
            commit(temporary, video := self._path / f"{name}{suffix}")
        self._stems.add(name.casefold())
        self.count += 1
        return video

    def _claim_earlier_copy(self, file: Path) -> Path | None:
        """By its content, since a name depends on what else is exported, and users rename files."""
        candidates = self._earlier_by_size[file.stat().st_size]
        if found := next((each for each in candidates if file_hash(each) == file_hash(file)), None):
            candidates.remove(found)
        return found


def _copyable(clip: Clip) -> Path | None:
    """The clip's file, if a trainer can read it as it is."""
    if not isinstance(path := clip.source, Path) or path.suffix.lower() not in _TRAINERS_READ or not path.is_file():
        return None
    with clip.reading():
        return path if VideoFile(path).header.regular else None
