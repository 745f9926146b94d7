"""File names for what is made from clips."""

from collections.abc import Iterator, Sequence
from itertools import count, takewhile
from pathlib import PurePath

from ..util.files import readable_file_name
from .clip import Clip
from .paths import IMAGE_SUFFIXES, VIDEO_SUFFIXES


def without_suffix(name: str) -> str:
    """A dot in a folder's name or in a prompt does not begin a suffix."""
    suffix = PurePath(name).suffix
    return name.removesuffix(suffix) if suffix.lower() in VIDEO_SUFFIXES | IMAGE_SUFFIXES else name


def readable_names(clips: Sequence[Clip]) -> list[str]:
    """A distinct stem for each: its name, after the folders that tell it from the others."""
    paths = [PurePath(without_suffix(clip.name)).parts for clip in clips]
    folders = zip(*(parts[:-1] for parts in paths), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, folders)))
    stems, used = [], set()
    numbers: dict[str, Iterator[int]] = {}
    for parts in paths:
        stem = wanted = readable_file_name(*parts[shared:])
        while stem.casefold() in used:
            stem = f"{wanted} ({next(numbers.setdefault(wanted.casefold(), count(2)))})"
        used.add(stem.casefold())
        stems.append(stem)
    return stems
