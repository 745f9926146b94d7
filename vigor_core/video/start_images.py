"""Read a start image as ComfyUI's Load Image does."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from ..util.errors import VigorError


def read_start_image(path: Path) -> np.ndarray:
    """(H, W, 3) uint8, upright."""
    try:
        with Image.open(path) as image:
            return np.array((ImageOps.exif_transpose(image) or image).convert("RGB"))
    except (OSError, Image.DecompressionBombError) as error:
        raise VigorError(f"The start image '{path.name}' cannot be read. Save it again as PNG or JPEG.") from error
