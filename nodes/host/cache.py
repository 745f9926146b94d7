"""What the panels play and show. It outlives a restart, and what was used longest ago goes when it grows too large."""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path

import folder_paths

from ...vigor_core.util.files import atomic_write, file_hash, trim_folder

_MOST_BYTES = 2 * 1024**3
_TRIM_EVERY = 60.0  # Seconds.
_trimming = threading.Lock()
_last_trim = float("-inf")


def cache_folder() -> Path:
    """In ComfyUI's user folder, where no route of its own reads or writes."""
    return Path(folder_paths.get_system_user_directory("vigor"))


def mark_used(*files: Path | None) -> None:
    """Call it for a file that was written or read, so that others go first."""
    global _last_trim
    for file in filter(None, files):
        if file.is_relative_to(cache_folder()):
            with suppress(OSError):
                os.utime(file)
    with _trimming:
        if time.monotonic() - _last_trim > _TRIM_EVERY:
            _last_trim = time.monotonic()
            trim_folder(cache_folder(), _MOST_BYTES)


def keep_picture(jpeg: bytes) -> str:
    """Returns the id under which it is served."""
    if not (path := picture_file(file_hash(jpeg))).exists():
        atomic_write(path, jpeg)
    mark_used(path)
    return path.stem


def picture_file(picture_id: str) -> Path:
    return cache_folder() / "pictures" / f"{picture_id}.jpg"
