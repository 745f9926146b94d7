"""A window's overlays as JPEG sheets."""

import io

import numpy as np
from PIL import Image, ImageDraw

from ..reward.reprojection import Reprojection
from .overlays import error_overlay, heatmap_overlay


def sheets(reprojection: Reprojection, columns: int, captions: bool = False) -> dict[str, bytes]:
    """The "heatmap" and "errors" pictures of the key frames, laid out row by row."""
    frames = reprojection.geometry.window.key_frames
    labels = [f"frame {frame.index}, {frame.time:.2f} s" if captions else "" for frame in frames]
    overlays = {"heatmap": heatmap_overlay(reprojection.geometry), "errors": error_overlay(reprojection)}
    return {name: _sheet(pictures, labels, min(columns, len(frames))) for name, pictures in overlays.items()}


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
