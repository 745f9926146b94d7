"""A clip with what its verdict rests on drawn on every frame."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ..reward.marks import Kind, Marks
from ..reward.score import Break, Score
from ..util.files import AnyPath, commit, temp_file
from ..util.progress import Progress, silent, sub_progress
from ..video.bars import Bars
from ..video.clip import Clip
from ..video.encode import uneven_times, write_drawn
from ..video.framing import LONG_SIDE
from .brushes import RED, SUBJECT_COLOUR, dot, error_colours
from .legend import Legend, label

_SLIPPING = 0.6  # Pixels between two key frames at which a corner is yellow. Camera footage has about a fifth of that.
_ORANGE = 0.7  # Only the corners that show a break get any redder.
_SMALLEST, _LARGEST = 832, 1920  # Long sides. In a smaller video, the codec would wash out the dots' colours.
_GLOW_GRID, _GLOW_SIGMA, _GLOW_OPACITY = 64, 2.0, 0.45


@dataclass(frozen=True)
class FaultOverlay:
    score: Score
    marks: Marks | None
    """Without them, only the breaks are named."""
    bars: Bars

    @classmethod
    def of(cls, clip: Clip, score: Score, marks: Marks | None, progress: Progress = silent) -> "FaultOverlay":
        with clip.reading():
            first = next(clip.pictures(), None)
            return cls(score, marks, Bars() if first is None else clip.bars(first, progress))

    def draw(self, frame: int, rgb: np.ndarray) -> np.ndarray:
        if (scale := _SMALLEST / max(rgb.shape[:2])) > 1:
            rgb = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
        picture = np.ascontiguousarray(self.bars.crop(rgb))
        if self.marks:
            _draw_marks(picture, *self.marks.at(frame))
        self.bars.crop(rgb)[:] = picture
        if words := self._words(frame):
            label(rgb, words)
        return rgb

    def _words(self, frame: int) -> str:
        first, last = self.score.span or (0, frame)
        if not first <= frame <= last:
            return "blank or fading: not judged"
        return ", ".join(dict.fromkeys(_NAMES[found.kind] for found in self.score.breaks if _shows(found, frame)))


_NAMES = {
    "bends": "the set bends",
    "vanishes": "details disappear",
    "freezes": "frozen",
    "cut": "cut",
    "fade": "fade",
    "flash": "flash",
    "noise": "noise",
}
_LINGER = 4  # Frames. The name of a cut or a flash could not be read in one.


def _shows(found: Break, frame: int) -> bool:
    if found.kind in ("bends", "vanishes"):  # As the marks do, which are those of the interval that a frame begins.
        return found.start_frame <= frame < found.end_frame
    return found.start_frame < frame <= max(found.end_frame, found.start_frame + _LINGER)


def _draw_marks(picture: np.ndarray, places: np.ndarray, slips: np.ndarray, kinds: np.ndarray) -> None:
    size = picture.shape[1::-1]
    pixels, radius = places * size, 2.2 * max(size) / LONG_SIDE
    _glow(picture, places[kinds == Kind.FAULT])
    for pixel in pixels[kinds == Kind.SUBJECT]:
        dot(picture, pixel, SUBJECT_COLOUR, radius, max(round(radius / 3), 1))
    of_the_set = kinds != Kind.SUBJECT
    shares = np.where(kinds == Kind.FAULT, 1.0, (slips.astype(float) / (2 * _SLIPPING)).clip(0, _ORANGE))[of_the_set]
    for pixel, colour in zip(pixels[of_the_set], error_colours(shares), strict=True):
        dot(picture, pixel, (0, 0, 0), radius + 1)
        dot(picture, pixel, colour, radius)


def _glow(picture: np.ndarray, places: np.ndarray) -> None:
    """Red where these corners crowd. One alone gives only a tint."""
    if not len(places):
        return
    height, width = picture.shape[:2]
    cells = [max(round(_GLOW_GRID * side / max(height, width)), 1) for side in (height, width)]
    counts = np.histogram2d(places[:, 1], places[:, 0], cells, [(0, 1), (0, 1)])[0].astype(np.float32)
    crowding = cv2.GaussianBlur(counts, (0, 0), _GLOW_SIGMA) * (np.pi * _GLOW_SIGMA**2)
    opacity = cv2.resize(crowding.clip(0, 1) * np.float32(_GLOW_OPACITY), (width, height))
    picture[:] = cv2.blendLinear(np.full_like(picture, RED), picture, opacity, 1 - opacity)


def write_overlay_video(
    path: AnyPath, clip: Clip, score: Score, marks: Marks | None, progress: Progress = silent, **options: Any
) -> None:
    """An MP4 with the clip's sound. Below the picture are the verdict, a legend and the timeline."""
    overlay, legend = FaultOverlay.of(clip, score, marks, sub_progress(progress, 0, 0)), Legend(score)
    with temp_file(Path(path).parent, ".mp4") as temporary:
        write_drawn(
            temporary,
            clip,
            lambda frame, rgb: legend.below(frame, overlay.draw(frame, rgb)),
            _LARGEST,
            progress,
            times=uneven_times(clip, sub_progress(progress, 0, 0)),
            **options,
        )
        commit(temporary, Path(path))
