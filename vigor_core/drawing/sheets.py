"""A window's overlays as JPEG sheets."""

import io

import numpy as np
from PIL import Image, ImageDraw

from ..reward.evidence import Evidence
from ..reward.reprojection import Reprojection
from .overlays import error_overlay, heatmap_overlay, set_overlay

KINDS = ("set", "heatmap", "errors")


def sheets(reprojection: Reprojection, evidence: Evidence, columns: int, captions: bool = False) -> dict[str, bytes]:
    """A picture of the key frames for each of `KINDS`, laid out row by row."""
    geometry, frames = reprojection.geometry, reprojection.geometry.window.key_frames
    labels = [f"frame {frame.index}, {frame.time:.2f} s" if captions else "" for frame in frames]
    overlays = set_overlay(geometry.window, evidence), heatmap_overlay(geometry), error_overlay(reprojection)
    return {
        kind: _sheet(pictures, labels, min(columns, len(frames)))
        for kind, pictures in zip(KINDS, overlays, strict=True)
    }


def _sheet(pictures: np.ndarray, labels: list[str], columns: int) -> bytes:
    count, height, width = pictures.shape[:3]
    sheet = Image.new("RGB", (columns * width, -(-count // columns) * height))
    draw = ImageDraw.Draw(sheet)
    for index, (picture, label) in enumerate(zip(pictures, labels, strict=True)):
        x, y = index % columns * width, index // columns * height
        sheet.paste(Image.fromarray(picture), (x, y))
        draw.text((x + 8, y + 6), label, "white", font_size=16, stroke_width=2, stroke_fill="black")
    data = io.BytesIO()
    sheet.save(data, "JPEG", quality=85, subsampling=0)
    return data.getvalue()
