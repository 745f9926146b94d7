"""The writing on an overlay video, and the strip below it."""

from functools import cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..reward.curve import BREAK_LEVEL, fault_curve
from ..reward.score import Score
from .brushes import BLUE, RED, SUBJECT_COLOUR, YELLOW

_BACKGROUND, _TEXT, _BAND = (24, 24, 27), (235, 235, 235), (110, 36, 38)
_VERDICT_COLOURS = {"consistent": (31, 122, 70), "flawed": (138, 100, 16), "broken": (179, 54, 47)}
_NARROWEST = 420  # Pixels. A narrower picture is padded, so that the writing fits.
_KEYS = ((BLUE, "holds"), (YELLOW, "slips"), (RED, "breaks"), (None, "moves by itself or is left out"))


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def label(rgb: np.ndarray, text: str) -> None:
    """White on red, in the top left corner."""
    size = max(round(max(rgb.shape[:2]) / 32), 10)
    tag = Image.new("RGB", (round(_font(size).getlength(text)) + size, round(1.6 * size)), _VERDICT_COLOURS["broken"])
    ImageDraw.Draw(tag).text((size / 2, 0.8 * size), text, "white", _font(size), "lm")
    corner = rgb[size // 2 :, size // 2 :][: tag.height, : tag.width]
    corner[:] = np.asarray(tag)[: corner.shape[0], : corner.shape[1]]


class Legend:
    """The verdict and its reason, what the marks mean, and the timeline with a cursor."""

    def __init__(self, score: Score) -> None:
        self._score = score
        self._strip: np.ndarray | None = None

    def below(self, frame: int, rgb: np.ndarray) -> np.ndarray:
        missing = max(_NARROWEST - rgb.shape[1], 0)
        rgb = cv2.copyMakeBorder(
            rgb, 0, 0, missing // 2, missing - missing // 2, cv2.BORDER_CONSTANT, value=_BACKGROUND
        )
        width = rgb.shape[1]
        if self._strip is None:
            self._strip = self._draw(width)
        strip, size = self._strip.copy(), _text_size(width)
        if self._score.frames:
            x = round(self._across(frame + 0.5, width))
            strip[-round(3.5 * size) : -size // 2, x - 1 : x + 1] = _TEXT
        return np.vstack([rgb, strip])

    def _across(self, frame: float, width: int) -> float:
        margin = _text_size(width)
        return margin + (width - 2 * margin) * frame / (self._score.frames or 1)

    def _draw(self, width: int) -> np.ndarray:
        score, size = self._score, _text_size(width)
        font, row = _font(size), 1.5 * size
        verdict_width = font.getlength(score.full_label) + size
        lines = _wrapped(score.reason or f"Reward {score.reward:.3f}", size, width - 2.6 * size - verdict_width)
        strip = Image.new("RGB", (width, round((len(lines) + 1) * row + 4.5 * size)), _BACKGROUND)
        draw, y = ImageDraw.Draw(strip), 1.3 * size
        colour = _VERDICT_COLOURS.get(score.label, (93, 100, 112))
        draw.rounded_rectangle((size, y - 0.7 * size, size + verdict_width, y + 0.7 * size), size // 2, colour)
        draw.text((1.5 * size, y), score.full_label, "white", font, "lm")
        for text in lines:
            draw.text((1.6 * size + verdict_width, y), text, _TEXT, font, "lm")
            y += row
        x = float(size)
        for fill, meaning in _KEYS:
            draw.ellipse((x, y - 0.35 * size, x + 0.7 * size, y + 0.35 * size), fill, fill or SUBJECT_COLOUR)
            draw.text((x + size, y), meaning, _TEXT, font, "lm")
            x += 2 * size + font.getlength(meaning)
        self._draw_timeline(draw, width, strip.height - 3.5 * size, strip.height - size / 2)
        return np.asarray(strip)

    def _draw_timeline(self, draw: ImageDraw.ImageDraw, width: int, top: float, bottom: float) -> None:
        curve = fault_curve(self._score)
        if not len(curve):
            return
        for found in self._score.breaks:
            ends = found.start_frame + 0.5, found.end_frame + 0.5
            draw.rectangle((self._across(ends[0], width), top, self._across(ends[1], width), bottom), _BAND)
        for level in (0, BREAK_LEVEL):
            y = bottom - (bottom - top) * level
            draw.line((self._across(0, width), y, self._across(len(curve), width), y), (80, 80, 86))
        points = [(self._across(at + 0.5, width), bottom - (bottom - top) * level) for at, level in enumerate(curve)]
        draw.line(points, BLUE, max(_text_size(width) // 7, 2), "curve")


def _text_size(width: int) -> int:
    return max(round(width / 55), 12)


def _wrapped(text: str, size: int, width: float) -> list[str]:
    lines: list[str] = []
    for word in text.split():
        if lines and _font(size).getlength(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines
