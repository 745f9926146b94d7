"""The point cloud of a window's depth maps, rendered back into its frames."""

from collections.abc import Iterator

import numpy as np

from .cameras import Cameras, inside
from .types import DepthMaps, Geometry


def rerendered(geometry: Geometry, depth: DepthMaps) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each key frame, its picture (H, W, 3) from the other frames' points, and the pixels (H, W) they reach.

    A frame's own points are left out, since they would reproduce it whatever the geometry.
    """
    window, cameras = geometry.window, geometry.cameras
    width, height = window.size
    clouds = {}
    for index, values in depth.maps.items():
        frame = window.key_frames[index]
        y, x = np.nonzero(np.isfinite(values) & (values > 0) & (True if frame.mask is None else ~frame.mask))
        clouds[index] = (
            cameras.unproject(np.full(len(x), index), np.column_stack([x, y]), values[y, x]),
            frame.rgb[y, x],
        )

    for target, frame in enumerate(window.key_frames):
        camera = Cameras(cameras.intrinsics[target : target + 1], cameras.extrinsics[target : target + 1])
        image, nearest = np.zeros((height * width, 3), np.uint8), np.full(height * width, np.inf)
        for world, colours in (cloud for index, cloud in clouds.items() if index != target):
            (pixels,), (z,) = camera.project(world)
            pixels = np.rint(pixels)
            seen = np.flatnonzero(inside(pixels, window.size) & (z > 0))
            cells = (pixels[seen] @ (1, width)).astype(int)
            np.minimum.at(nearest, cells, z[seen])
            front = z[seen] == nearest[cells]
            image[cells[front]] = colours[seen[front]]
        covered = np.isfinite(nearest).reshape(height, width)
        yield image.reshape(height, width, 3), covered if frame.mask is None else covered & ~frame.mask
