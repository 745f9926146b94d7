"""A clip in 3D: cameras and coloured points."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..geometry.cameras import Cameras
from ..geometry.types import Backend, DepthMaps
from ..reward.status import UnmeasurableError
from ..util.errors import VigorError
from ..util.progress import Progress, silent, sub_progress
from ..video.clip import Clip
from ..video.stills import evenly
from ..video.windows import Window

FRAMES, FEWEST_FRAMES = 24, 3
TYPICAL_DEPTH = 5.0
_MOST_DENSE_POINTS = 300_000


@dataclass(frozen=True, eq=False)
class RegisteredImage:
    """A frame that has a camera, and the points that it shows."""

    number: int
    rgb: np.ndarray
    points: np.ndarray
    """(M,) positions in `Reconstruction.points`."""
    pixels: np.ndarray
    """(M, 2)."""


@dataclass(frozen=True, eq=False)
class Reconstruction:
    frames: Sequence[RegisteredImage]
    cameras: Cameras
    points: np.ndarray
    """(N, 3)."""
    colours: np.ndarray
    """(N, 3) uint8."""
    offered: int
    """How many frames it was given."""

    @property
    def centres(self) -> np.ndarray:
        """(S, 3) where the cameras are."""
        return -np.einsum("sji,sj->si", self.cameras.extrinsics[:, :, :3], self.cameras.extrinsics[:, :, 3])

    def errors(self) -> np.ndarray:
        """(N,) each point's mean reprojection error, in pixels of its frames."""
        sums, counts = np.zeros((2, len(self.points)))
        for index, frame in enumerate(self.frames):
            camera = Cameras(self.cameras.intrinsics[[index]], self.cameras.extrinsics[[index]])
            distance = np.linalg.norm(camera.project(self.points[frame.points])[0][0] - frame.pixels, axis=1)
            np.add.at(sums, frame.points, distance)
            np.add.at(counts, frame.points, 1)
        return sums / counts.clip(1)

    def normalised(self) -> "Reconstruction":
        """With the middle camera at the origin, looking along z at a scene of a fixed depth."""
        rotation, shift = np.split(self.cameras.extrinsics[len(self.frames) // 2], [3], axis=1)
        points = self.points @ rotation.T + shift.T
        scale = TYPICAL_DEPTH / np.median(np.abs(points[:, 2]))
        rotations = self.cameras.extrinsics[:, :, :3] @ rotation.T
        extrinsics = np.concatenate(
            [rotations, (self.cameras.extrinsics[:, :, 3:] - rotations @ shift) * scale], axis=2
        )
        return replace(self, cameras=Cameras(self.cameras.intrinsics, extrinsics), points=points * scale)


def check_frame_count(count: int) -> None:
    if count < FEWEST_FRAMES:
        raise UnmeasurableError(f"It has too few frames that differ: {count}, where 3D needs {FEWEST_FRAMES}.")


def reconstruct_from_depth(
    backend: Backend, clip: Clip, frames: int = FRAMES, progress: Progress = silent
) -> Reconstruction:
    """From one pass of VGGT or Depth Anything 3 over frames from the whole clip."""
    chosen = [frame for _, frame in evenly(lambda: clip.frames(sub_progress(progress, 0, 0)), frames)]
    check_frame_count(len({frame.index for frame in chosen}))
    window = Window.of(chosen, frames, frames)
    geometry = backend.estimate(window, progress).off_device()
    if not isinstance(geometry.depth, DepthMaps):
        raise VigorError("This back end has no depth maps. Use VGGT or Depth Anything 3, or structure from motion.")
    stride = int((len(window.keys) * np.prod(window.size) / _MOST_DENSE_POINTS) ** 0.5) + 1
    shown, points, colours, count = [], [], [], 0
    for index, frame in enumerate(window.key_frames):
        depth = geometry.depth.maps[index]
        y, x = np.array(np.nonzero((np.isfinite(depth) & (depth > 0))[::stride, ::stride])) * stride
        pixels = np.column_stack([x, y])
        points.append(geometry.cameras.unproject(np.full(len(x), index), pixels, depth[y, x]))
        colours.append(frame.rgb[y, x])
        shown.append(RegisteredImage(frame.index, frame.rgb, np.arange(count, count := count + len(x)), pixels))
    world = np.concatenate(points)
    if not count or not np.isfinite(world).all():
        raise UnmeasurableError("The model gave no usable depth or cameras for this video.")
    return Reconstruction(shown, geometry.cameras, world, np.concatenate(colours), len(shown)).normalised()
