"""Pictures of a window's key frames. Each function returns (S, H, W, 3) uint8."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..geometry.types import Geometry, Points
from ..reward.evidence import gather_evidence
from ..reward.reprojection import Reprojection

WORST_ERROR = 6.0
"""Pixels at which the error colours end. The scale is fixed, so that two clips' pictures can be compared."""

# Blue, yellow, red: it stays readable without telling red from green.
_ERROR_COLOURS = np.array([[40, 150, 255], [255, 225, 60], [255, 40, 40]])
_LOST_COLOUR = (255, 90, 255)
_MOST_MARKS = 900
_SUBPIXEL_BITS = 4


def heatmap_overlay(geometry: Geometry) -> np.ndarray:
    """The brighter a spot, the likelier it is to get points."""
    pictures = []
    for frame, heatmap in zip(geometry.window.key_frames, geometry.heatmaps, strict=True):
        heatmap = np.nan_to_num(heatmap) * (1 if frame.mask is None else ~frame.mask)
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
    """A dot where each point was tracked, with a line to where geometry predicts it. A cross marks a lost point."""
    tracks, lost = reprojection.tracks, gather_evidence(reprojection).lost
    drawn = np.arange(len(tracks.points)) % (len(tracks.points) // _MOST_MARKS + 1) == 0
    pictures = []
    for index, frame in enumerate(reprojection.geometry.window.key_frames):
        picture = _dimmed(frame.rgb)
        shown = np.flatnonzero(reprojection.valid[index] & drawn)
        shown = shown[np.argsort(reprojection.distance[index, shown])]
        stops = np.linspace(0, WORST_ERROR, len(_ERROR_COLOURS))
        colours = np.column_stack([np.interp(reprojection.distance[index, shown], stops, c) for c in _ERROR_COLOURS.T])
        for point, colour in zip(shown, colours.tolist(), strict=True):
            ends = _fixed(tracks.pixels[index, point]), _fixed(reprojection.predicted[index, point])
            cv2.line(picture, *ends, colour, 1, cv2.LINE_AA, _SUBPIXEL_BITS)
            _dot(picture, tracks.pixels[index, point], colour)
        # A point is marked in the first frame that lacks it, going away from its own.
        missing = np.where(tracks.points.frame < index, lost[index - 1], lost[index] if index < len(lost) else False)
        for pixel in reprojection.predicted[index, missing & drawn].round().astype(int).tolist():
            cv2.drawMarker(picture, pixel, _LOST_COLOUR, cv2.MARKER_TILTED_CROSS, 5)
        pictures.append(picture)
    return np.stack(pictures)


def _dimmed(rgb: np.ndarray) -> np.ndarray:
    return cv2.convertScaleAbs(rgb, alpha=0.6)


def _fixed(pixel: np.ndarray) -> list[int]:
    return [round(float(value) * 2**_SUBPIXEL_BITS) for value in pixel]


def _dot(picture: np.ndarray, pixel: np.ndarray, colour: Sequence[float]) -> None:
    cv2.circle(picture, _fixed(pixel), round(1.5 * 2**_SUBPIXEL_BITS), colour, -1, cv2.LINE_AA, _SUBPIXEL_BITS)
