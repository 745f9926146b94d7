"""A clip's mask, kept beside its video so that every later score leaves out the same."""

import io
import zipfile
import zlib
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ..util.errors import ClipError
from ..util.files import atomic_write, remove
from ..util.fingerprints import fingerprint_of
from .framing import LONG_SIDE
from .pixels import as_bytes


def mask_file(video: Path) -> Path:
    return video.with_suffix(".mask.npz")


def compact_mask(mask: Any) -> np.ndarray:
    """(1 or frames, H, W) uint8 of 0 and 255, no larger than the working size."""
    scale = min(LONG_SIDE / max(mask.shape[-2:]), 1.0)
    size = max(round(mask.shape[-1] * scale), 1), max(round(mask.shape[-2] * scale), 1)
    frames = (as_bytes(frame, "the mask") for frame in mask.reshape(-1, *mask.shape[-2:]))
    return np.stack([(cv2.resize(frame, size, interpolation=cv2.INTER_AREA) > 127) * np.uint8(255) for frame in frames])


def masked_fingerprint(content: str, mask: Any) -> str:
    """Of a clip, from that of its content."""
    return content if mask is None else fingerprint_of(content, compact_mask(mask))


def read_mask(video: Path) -> np.ndarray | None:
    try:
        with np.load(mask_file(video)) as arrays:
            return np.asarray(arrays["mask"])
    except FileNotFoundError:
        return None
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise ClipError(f"The mask '{mask_file(video).name}' is damaged. Delete it, or add the video again.") from error


def has_mask(video: Path, mask: np.ndarray | None) -> bool:
    """Whether this compact mask, or none, is what the video has."""
    try:
        stored = read_mask(video)
    except ClipError:
        return False
    return stored is mask if stored is None or mask is None else np.array_equal(stored, mask)


def write_mask(video: Path, mask: np.ndarray | None) -> None:
    if mask is None:
        remove(mask_file(video))
    else:
        np.savez_compressed(data := io.BytesIO(), mask=mask)
        atomic_write(mask_file(video), data.getvalue())
