"""Results on disk, so that a long job goes on where it stopped."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import __version__
from ..errors import ClipError
from ..files import short_hash
from ..records import Format
from ..video.clip import Clip
from ..video.masks import compact_mask
from ..video.paths import frame_files

FORMAT = Format(1)


def clip_key(clip: Clip) -> str:
    """Changes when the clip or its mask does."""
    key = _source_key(clip)
    return key if clip.mask is None else short_hash(key, hashlib.sha256(compact_mask(clip.mask).tobytes()).hexdigest())


def _source_key(clip: Clip) -> str:
    """A file goes by its place, size and date, and a clip in memory by its pixels."""
    try:
        if isinstance(clip.source, Path):
            files = frame_files(clip.source) if clip.source.is_dir() else (clip.source,)
            stats = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
            return short_hash(str(clip.source.resolve()), stats)
        digest = hashlib.sha256()
        for picture in clip.pictures():
            digest.update(picture.image.to_ndarray(format="rgb24").tobytes())
        return digest.hexdigest()[:16]
    except (OSError, ClipError):  # Whatever reads it will say why.
        return short_hash("unreadable", clip.name, id(clip))


@dataclass(frozen=True)
class Memo:
    folder: Path | None = None
    """With None, nothing is kept."""

    def get(self, key: str, settings: object, compute: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        if self.folder is None:
            return compute()
        path = self.folder / key[:2] / f"{short_hash(key, settings, __version__)}.json"
        if (result := FORMAT.read(path)) is None:
            FORMAT.write(path, **(result := compute()))
        return result
