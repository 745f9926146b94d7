"""File names from users' text, and writes that are whole or absent."""

import errno
import hashlib
import io
import json
import os
import re
import shutil
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import FileInUseError

AnyPath = str | os.PathLike[str]

_DEVICE_NAME = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)
_LONGEST_NAME = 110  # Bytes. Windows allows 260 characters for the whole path.
_ABANDONED_SECONDS = 600
_PAUSES = (0.05, 0.15, 0.3, 0.5, 1, 1, 2, 0)


def file_name_for(text: str) -> str:
    """One safe path component on any system. Text that had to change gets a hash, so that names stay distinct."""
    name = re.sub(r"[^\w\- ]", "_", text)[:50].strip()
    if name == text and name and not _DEVICE_NAME.fullmatch(name):
        return name
    return f"{name}-{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:8]}"


def readable_file_name(*parts: str) -> str:
    """The parts joined as one path component, changed only where a system forbids them. Two texts may share one."""
    cleaned = (re.sub(r'[<>:"/\\|?*\x00-\x1f\x7f]', "_", part).strip("._- ") for part in parts)
    # Where it is too long, the start goes: it holds the folders, and the end tells takes apart.
    name = "_".join(filter(None, cleaned)).encode(errors="replace")[-_LONGEST_NAME:].decode(errors="ignore")
    name = name.replace("?", "_").strip("._- ") or "video"
    return f"video_{name}" if _DEVICE_NAME.fullmatch(name.partition(".")[0].strip()) else name


@contextmanager
def temp_file(folder: Path, suffix: str) -> Iterator[Path]:
    """A hidden path in the folder, removed afterwards unless it has been moved."""
    path = folder / f".{uuid.uuid4().hex}{suffix}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield path
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        raise OSError(f"No space left for '{folder}'. Free some, and run again: what was saved is whole.") from error
    finally:
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):  # A later run removes what is held.
            path.unlink()


def commit(temporary: Path, target: Path) -> None:
    """Put a finished file in place, durably and in one step."""
    with temporary.open("r+b") as file:
        os.fsync(file.fileno())
    _once_released(target, lambda: temporary.replace(target))


def remove(path: Path) -> None:
    """If it is there."""
    _once_released(path, lambda: path.unlink(missing_ok=True))


def _once_released(path: Path, change: Callable[[], object]) -> None:
    """Windows refuses while a player, a virus scanner or a backup has the file open. Most let go within seconds."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            change()
            return
        time.sleep(pause)
    raise FileInUseError(
        f"'{path}' cannot be changed: another program has it open, or it is read-only. Close that program, such as a "
        "player or a spreadsheet, and run again."
    )


def atomic_write(path: Path, data: bytes) -> None:
    with temp_file(path.parent, path.suffix) as temporary:
        temporary.write_bytes(data)
        commit(temporary, path)


def copy_without_replacing(source: Path, folder: Path) -> Path:
    """Copy a file into a folder. If another has its name there, it takes a name with its hash."""
    target, content = folder / source.name, file_hash(source)
    if target.exists() and file_hash(target) != content:
        target = target.with_stem(f"{source.stem}_{content[:6]}")
    if not target.exists() or file_hash(target) != content:
        atomic_copy(source, target)
    return target


def atomic_copy(source: Path, target: Path) -> None:
    with temp_file(target.parent, target.suffix) as temporary:
        shutil.copyfile(source, temporary)
        commit(temporary, target)


def remove_stale_temp_files(folder: Path) -> None:
    """Remove the temporary files that a killed process left. Recent ones may be another process's work in hand."""
    for path in folder.glob(f".{'[0-9a-f]' * 32}*"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > _ABANDONED_SECONDS:
                path.unlink()


def trim_folder(folder: Path, most_bytes: int) -> None:
    """Remove the files in a cache's tree that were changed longest ago, until the rest fit."""
    files = []
    for path in folder.rglob("*.*"):
        with suppress(OSError):
            status = path.stat()
            files.append((status.st_mtime, status.st_size, path))
    for _, size, path in sorted(files, reverse=True):
        if (most_bytes := most_bytes - size) < 0:
            with suppress(OSError):  # Windows keeps a file that is being played.
                path.unlink()


def short_hash(*parts: object) -> str:
    """16 hex digits for values that JSON can hold. Stored folders are named by it, so it never changes."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def file_hash(source: Path | bytes) -> str:
    digest = hashlib.sha256()
    with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()[:16]
