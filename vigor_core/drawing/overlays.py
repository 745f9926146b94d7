"""Pictures of a window's key frames. Each function returns (S, H, W, 3) uint8."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..geometry.types import Geometry, Points
from ..reward.evidence import Evidence
from ..reward.reprojection import Reprojection
from ..video.windows import Window

WORST_ERROR, WORST_SET_ERROR = 6.0, 2.0
"""Pixels at which the colours end, for Eq. 4 and for the set. They are fixed, so that pictures can be compared."""

# Blue, yellow, red: it stays readable without telling red from green.
_ERROR_COLOURS = np.array([[40, 150, 255], [255, 225, 60], [255, 40, 40]])
_LOST_COLOUR = (255, 90, 255)
_SUBJECT_COLOUR = (235, 235, 235)
_MOST_MARKS = 900
_SUBPIXEL_BITS = 4


def heatmap_overlay(geometry: Geometry) -> np.ndarray:
    """The brighter a spot, the likelier it is to get points."""
    pictures = []
    for frame, heatmap in zip(geometry.window.key_frames, geometry.heatmaps, strict=True):
        heatmap = np.nan_to_num(heatmap) * (1 if frame.left_out is None else ~frame.left_out)
        colours = cv2.applyColorMap((heatmap * 255).astype(np.uint8), cv2.COLORMAP_INFERNO)
        gray = cv2.cvtColor(frame.gray, cv2.COLOR_GRAY2RGB)
        pictures.append(cv2.addWeighted(gray, 0.45, cv2.cvtColor(colours, cv2.COLOR_BGR2RGB), 0.7, 0))
    return np.stack(pictures)


def points_overlay(geometry: Geometry, points: Points) -> np.ndarray:
    """The sampled points. Only the reference frames are drawn."""
    pictures = []
    for reference in geometry.window.references:
        picture = _dimmed(geometry.window.key_frames[reference].rgb)
        for pixel in points.pixels[points.frame == reference]:
            _dot(picture, pixel, (255, 225, 60))
        pictures.append(picture)
    return np.stack(pictures)


def error_overlay(reprojection: Reprojection) -> np.ndarray:
    """A dot where each point was tracked, with a line to where geometry predicts it."""
    tracks = reprojection.tracks
    drawn = np.arange(len(tracks.points)) % (len(tracks.points) // _MOST_MARKS + 1) == 0
    pictures = []
    for index, frame in enumerate(reprojection.geometry.window.key_frames):
        picture = _dimmed(frame.rgb)
        shown = np.flatnonzero(reprojection.valid[index] & drawn)
        shown = shown[np.argsort(reprojection.distance[index, shown])]
        for point, colour in zip(shown, _colours(reprojection.distance[index, shown] / WORST_ERROR), strict=True):
            ends = _fixed(tracks.pixels[index, point]), _fixed(reprojection.predicted[index, point])
            cv2.line(picture, *ends, colour, 1, cv2.LINE_AA, _SUBPIXEL_BITS)
            _dot(picture, tracks.pixels[index, point], colour)
        pictures.append(picture)
    return np.stack(pictures)


def set_overlay(window: Window, evidence: Evidence) -> np.ndarray:
    """What the verdict rests on. A dot is a corner of the set, coloured by its error, and a cross one that changed.

    A ring is one that moves by itself, and what is left out is darker.
    """
    survey, pictures = evidence.survey, []
    # What moves smoothly is drawn as part of the set if it is at the border, or if the whole set is off.
    bent = (evidence.sliding > 0) & (evidence.border.any(axis=0) | (evidence.error > WORST_SET_ERROR / 4))
    apart = evidence.moving.any(axis=0) & ~bent
    for index, frame in enumerate(window.key_frames):
        picture, interval = _dimmed(frame.rgb), min(index, len(evidence.sure) - 1)
        if frame.left_out is not None:
            picture[frame.left_out] //= 3
        shown = evidence.sure[interval] & ~survey.masked
        dots = np.flatnonzero(shown & ~apart)
        for pixel, colour in zip(
            survey.tracks.pixels[index, dots], _colours(survey.errors[dots] / WORST_SET_ERROR), strict=True
        ):
            _dot(picture, pixel, colour, 2.5)
        for pixel in survey.tracks.pixels[index, shown & apart]:
            cv2.circle(picture, _fixed(pixel), 40, _SUBJECT_COLOUR, 1, cv2.LINE_AA, _SUBPIXEL_BITS)
        for pixel in survey.predicted[index, evidence.changed[index - 1] & (index > 0)].round().astype(int).tolist():
            cv2.drawMarker(picture, pixel, _LOST_COLOUR, cv2.MARKER_TILTED_CROSS, 7)
        pictures.append(picture)
    return np.stack(pictures)


def _colours(shares: np.ndarray) -> list[list[float]]:
    stops = np.linspace(0, 1, len(_ERROR_COLOURS))
    return np.column_stack([np.interp(shares, stops, channel) for channel in _ERROR_COLOURS.T]).tolist()


def _dimmed(rgb: np.ndarray) -> np.ndarray:
    return cv2.convertScaleAbs(rgb, alpha=0.6)


def _fixed(pixel: np.ndarray) -> list[int]:
    return [round(float(value) * 2**_SUBPIXEL_BITS) for value in pixel]


def _dot(picture: np.ndarray, pixel: np.ndarray, colour: Sequence[float], radius: float = 1.5) -> None:
    cv2.circle(picture, _fixed(pixel), round(radius * 2**_SUBPIXEL_BITS), colour, -1, cv2.LINE_AA, _SUBPIXEL_BITS)
