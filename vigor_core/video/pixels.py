"""Turn arrays, tensors and image files of any depth into 8-bit pixels."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from ..util.errors import ClipError

_OVERSHOOT, _RARE = -0.15, 0.005
_SAMPLED, _BLOCKS = 5, 16


def _as_array(image: Any) -> np.ndarray:
    if hasattr(image, "is_floating_point"):
        image = (image.detach().float() if image.is_floating_point() else image).cpu().numpy()
    return np.asarray(image)


def is_signed(frames: Any, read: Callable[[Any], np.ndarray] = _as_array) -> bool:
    """Whether these frames run from -1 to 1, as a diffusion model's do, and not from 0. A few are looked at.

    Frames from 0 to 1 may overshoot too, but only along edges, which the mean of a large block hides.
    """
    shares = []
    for index in np.unique(np.linspace(0, len(frames) - 1, min(len(frames), _SAMPLED)).astype(int)).tolist():
        if (image := read(frames[index])).dtype.kind != "f" or image.ndim != 3 or image.shape[2] > 4 or not image.size:
            return False
        blocks = cv2.resize(image.astype(np.float32), (_BLOCKS, _BLOCKS), interpolation=cv2.INTER_AREA)
        shares.append(np.mean(blocks < _OVERSHOOT))
    return bool(shares and np.mean(shares) > _RARE)


def as_bytes(image: Any, what: str, signed: bool = False) -> np.ndarray:
    """An array or tensor as a uint8 array. Floats run from 0 to 1, or from -1 to 1 if they are `signed`."""
    if (image := _as_array(image)).dtype == np.uint8:
        return image
    values = np.asarray(image, np.float32)
    low, high = float(values.min()), float(values.max())
    if not np.isfinite(low + high):
        raise ClipError(
            f"{what} has NaN or infinite pixels. This usually comes from a VAE or model in half precision: "
            "generate it again in higher precision."
        )
    if high > 16 or low < -2:
        raise ClipError(f"{what} has values from {low:g} to {high:g}. Pass floats in 0..1, or uint8.")
    if signed:
        values = (values + 1) * np.float32(0.5)
    scaled = cv2.convertScaleAbs((values if low >= 0 else values.clip(0)).reshape(len(values), -1), alpha=255)
    return scaled.reshape(values.shape)


def read_image(path: Path) -> np.ndarray:
    """(H, W, 3) RGB, as uint8 or as floats."""
    data = np.fromfile(path, np.uint8)
    image = None if not data.size else _decode_exr(data) if path.suffix.lower() == ".exr" else _decode(data)
    if image is None:
        raise ClipError(f"the frame '{path.name}' is damaged or is not an image. Replace or remove it.")
    return image / np.float32(65535) if image.dtype == np.uint16 else image


def _decode(data: np.ndarray) -> np.ndarray | None:
    image = cv2.imdecode(data, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    if image is None:
        return None
    return np.dstack([image] * 3) if image.ndim == 2 else image[..., 2::-1]


def _decode_exr(data: np.ndarray) -> np.ndarray | None:
    """It holds linear light, which is given the sRGB curve. OpenCV's reader is off unless the user turns it on."""
    try:
        codec = av.CodecContext.create("exr", "r")
        frames = codec.decode(av.Packet(data.tobytes())) + codec.decode(None)
    except av.error.FFmpegError:
        return None
    if not frames:
        return None
    linear = frames[0].to_ndarray(format="rgb48le") / np.float32(65535)
    return np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
