"""A reconstruction as a COLMAP project, and as a point cloud to look at."""

import io
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from ..util.errors import VigorError
from ..util.files import AnyPath, atomic_write
from .scene import TYPICAL_DEPTH, Reconstruction

_FIRST_CAMERA, _LAST_CAMERA = (60, 150, 255), (255, 150, 40)
_VIEWER_SIZE = 5.0


def write_colmap(found: Reconstruction, folder: AnyPath) -> None:
    """`images`, and `sparse/0` in COLMAP's text format, which splat trainers also read."""
    folder = Path(folder)
    if (folder / "sparse" / "0" / "points3D.txt").exists():
        raise VigorError(f"'{folder}' holds a COLMAP project already. Choose another folder.")
    cameras, images = [], []
    tracks: list[list[int]] = [[] for _ in found.points]
    for index, frame in enumerate(found.frames):
        name, own = f"{frame.number:05}.png", index + 1
        Image.fromarray(frame.rgb).save(png := io.BytesIO(), "PNG", compress_level=1)
        atomic_write(folder / "images" / name, png.getvalue())
        intrinsics, extrinsics = found.cameras.intrinsics[index], found.cameras.extrinsics[index]
        lens = [*intrinsics.diagonal()[:2], *(intrinsics[:2, 2] + 0.5)]
        cameras.append([own, "PINHOLE", *frame.rgb.shape[1::-1], *lens])
        images.append(
            [own, *np.roll(Rotation.from_matrix(extrinsics[:, :3]).as_quat(), 1), *extrinsics[:, 3], own, name]
        )
        seen = zip((frame.pixels + 0.5).tolist(), frame.points.tolist(), strict=True)
        images.append([value for pixel, point in seen for value in (*pixel, point + 1)])
        for position, point in enumerate(frame.points.tolist()):
            tracks[point] += own, position
    columns = zip(found.points.tolist(), found.colours.tolist(), found.errors().tolist(), tracks, strict=True)
    points = [[own, *xyz, *rgb, error, *track] for own, (xyz, rgb, error, track) in enumerate(columns, 1)]
    for name, rows in (("cameras", cameras), ("images", images), ("points3D", points)):
        text = "".join(" ".join(map(str, row)) + "\n" for row in rows)
        atomic_write(folder / "sparse" / "0" / f"{name}.txt", text.encode())


def point_cloud_ply(found: Reconstruction) -> tuple[bytes, np.ndarray]:
    """The file, and the size of its box. It has the place and size that ComfyUI's viewer would give it, with y up.

    Cameras are dotted pyramids, from blue for the first to orange for the last. The few points that are far away are
    left out, since a viewer would zoom out to fit them.
    """
    distance = np.linalg.norm(found.points, axis=1)
    near = distance <= min(3 * np.quantile(distance, 0.9), 20 * TYPICAL_DEPTH)
    parts, colours = [found.points[near]], [found.colours[near]]
    for index, colour in enumerate(np.linspace(_FIRST_CAMERA, _LAST_CAMERA, len(found.frames))):
        height, width = found.frames[index].rgb.shape[:2]
        pixels = np.array([[0, 0], [width, 0], [width, height], [0, height]])
        corners = found.cameras.unproject(np.full(4, index), pixels, np.full(4, TYPICAL_DEPTH / 20))
        ends = np.concatenate([np.roll(corners, 1, axis=0), np.tile(found.centres[index], (4, 1))])
        parts.append(np.linspace(np.tile(corners, (2, 1)), ends, 30).reshape(-1, 3))
        colours.append(np.tile(colour, (len(parts[-1]), 1)))
    places = np.concatenate(parts) * (1, -1, -1)
    places *= _VIEWER_SIZE / np.ptp(places, axis=0).max()
    size = np.ptp(places, axis=0)
    places -= places.min(axis=0) + size * (0.5, 0, 0.5)
    vertices = np.empty(len(places), [("place", "<f4", 3), ("colour", "u1", 3)])
    vertices["place"], vertices["colour"] = places, np.concatenate(colours)
    properties = [*(f"float {axis}" for axis in "xyz"), *(f"uchar {colour}" for colour in ("red", "green", "blue"))]
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(vertices)}"]
    header += [*(f"property {each}" for each in properties), "end_header", ""]
    return "\n".join(header).encode() + vertices.tobytes(), size
