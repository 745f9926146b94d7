"""Pictures of a window's key frames. Each function returns (S, H, W, 3) uint8."""

import cv2
import numpy as np

from ..geometry.types import Geometry, Points
from ..reward.evidence import Evidence
from ..reward.marks import moves_by_itself
from ..reward.reprojection import Reprojection
from ..video.windows import Window
from .brushes import SUBJECT_COLOUR, YELLOW, dot, error_colours, line

WORST_ERROR, WORST_SET_ERROR = 6.0, 2.0
"""Pixels at which the colours end, for Eq. 4 and for the set. They are fixed, so that pictures can be compared."""

_LOST_COLOUR = (255, 90, 255)
_MOST_MARKS = 900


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
            dot(picture, pixel, YELLOW)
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
        for point, colour in zip(shown, error_colours(reprojection.distance[index, shown] / WORST_ERROR), strict=True):
            line(picture, tracks.pixels[index, point], reprojection.predicted[index, point], colour)
            dot(picture, tracks.pixels[index, point], colour)
        pictures.append(picture)
    return np.stack(pictures)


def set_overlay(window: Window, evidence: Evidence) -> np.ndarray:
    """What the verdict rests on. A dot is a corner of the set, coloured by its error, and a cross one that changed.

    A ring is one that moves by itself, and what is left out is darker.
    """
    survey, apart, pictures = evidence.survey, moves_by_itself(evidence), []
    for index, frame in enumerate(window.key_frames):
        picture, interval = _dimmed(frame.rgb), min(index, len(evidence.sure) - 1)
        if frame.left_out is not None:
            picture[frame.left_out] //= 3
        shown = evidence.sure[interval] & ~survey.masked
        dots = np.flatnonzero(shown & ~apart)
        for pixel, colour in zip(
            survey.tracks.pixels[index, dots], error_colours(survey.errors[dots] / WORST_SET_ERROR), strict=True
        ):
            dot(picture, pixel, colour, 2.5)
        for pixel in survey.tracks.pixels[index, shown & apart]:
            dot(picture, pixel, SUBJECT_COLOUR, 2.5, 1)
        for pixel in survey.predicted[index, evidence.changed[index - 1] & (index > 0)].round().astype(int).tolist():
            cv2.drawMarker(picture, pixel, _LOST_COLOUR, cv2.MARKER_TILTED_CROSS, 7)
        pictures.append(picture)
    return np.stack(pictures)


def _dimmed(rgb: np.ndarray) -> np.ndarray:
    return cv2.convertScaleAbs(rgb, alpha=0.6)
