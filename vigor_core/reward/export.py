"""Each point's error, as CSV."""

import csv
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ..util.files import commit, temp_file
from .reprojection import Reprojection

COLUMNS = "reference_frame x y frame predicted_x predicted_y tracked_x tracked_y confidence error_px".split()


@contextmanager
def point_error_file(path: Path) -> Iterator[Callable[[Reprojection], None]]:
    """Gives a function that adds one row for each valid pair of Eq. 4. The last column's mean is `error_px`."""
    with temp_file(path.parent, ".csv") as scratch:
        with scratch.open("w", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(COLUMNS)
            yield lambda reprojection: writer.writerows(_rows(reprojection))
        commit(scratch, path)


def _rows(reprojection: Reprojection) -> Iterator[list[float]]:
    tracks = reprojection.tracks
    numbers = np.array([frame.index for frame in reprojection.geometry.window.key_frames])
    point, frame = np.nonzero(reprojection.valid.T)
    found = (reprojection.predicted, tracks.pixels, tracks.confidence, reprojection.distance)
    values = np.column_stack([part[frame, point] for part in found]).round(4)
    start = np.column_stack([numbers[tracks.points.frame[point]], tracks.points.pixels[point], numbers[frame]])
    return (a + b for a, b in zip(start.astype(int).tolist(), values.tolist(), strict=True))
