"""File names from users' text, and writes that are whole or absent."""

import hashlib
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_DEVICE_NAME = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)


def file_name_for(text: str) -> str:
    """One safe path component on any system. Text that had to change gets a hash, so that names stay distinct."""
    name = re.sub(r"[^\w\- ]", "_", text)[:50].strip()
    if name == text and name and not _DEVICE_NAME.fullmatch(name):
        return name
    return f"{name}-{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:8]}"


@contextmanager
def scratch_file(folder: Path, suffix: str) -> Iterator[Path]:
    """A hidden path in the folder, removed afterwards unless it has been moved."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f".{uuid.uuid4().hex}{suffix}"
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


def commit(scratch: Path, target: Path) -> None:
    """Put a finished file in place, durably and in one step."""
    with scratch.open("r+b") as file:
        os.fsync(file.fileno())
    scratch.replace(target)


def write_whole(path: Path, data: bytes) -> None:
    with scratch_file(path.parent, path.suffix) as scratch:
        scratch.write_bytes(data)
        commit(scratch, path)
