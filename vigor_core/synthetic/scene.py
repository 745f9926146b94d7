"""A small textured 3D scene, drawn by casting rays.

Axes are OpenCV's: x to the right, y down, z ahead, in metres. Pixel centres lie on integers.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from .faults import FULL_WARP, Fault, warp_shift
from .textures import SIDE, TEXELS_PER_METRE, smooth_noise, texture

_TEXTURES = 6
_FULL_DRIFT = 0.6
_FLOOR = 1.5


@dataclass(frozen=True)
class View:
    """A camera, and the state of the scene when it takes its picture."""

    rotation: np.ndarray
    """(3, 3), world to camera."""
    position: np.ndarray
    """(3,), the camera's centre."""
    focal: float
    size: tuple[int, int]
    """(width, height)."""
    fault: Fault = Fault()
    phase: float = 0.0
    """How far the fault and the moving subject have got, from 0 to 1 over a clip."""

    @property
    def intrinsics(self) -> np.ndarray:
        return np.array([[self.focal, 0, self.size[0] / 2], [0, self.focal, self.size[1] / 2], [0, 0, 1]])

    @property
    def extrinsics(self) -> np.ndarray:
        return np.column_stack([self.rotation, -self.rotation @ self.position])

    def shift(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return warp_shift(x, y, self.size[0], FULL_WARP * self.fault.size_of("warp"), self.phase)


@dataclass(frozen=True)
class _Hits:
    """Where rays meet the scene. Each array has the shape of the rays; `point` has 3 in front."""

    depth: np.ndarray
    point: np.ndarray
    box: np.ndarray
    axis: np.ndarray
    """The axis along which the face that was hit looks."""


@dataclass(frozen=True)
class Scene:
    """A room with boxes in it, or one flat wall."""

    seed: int = 0
    flat: bool = False
    subject: bool = False
    """Whether a box of a person's size crosses the room."""

    def draw(self, view: View) -> np.ndarray:
        """(H, W, 3) uint8."""
        width = view.size[0]
        hits = self._cast(view, *_pixel_grid(view.size))
        local = hits.point - self._boxes(view.phase)[:, 0].T[:, hits.box]
        surface = hits.box * 3 + hits.axis
        slide = self._slides(view)[:, surface]
        u = _mirrored((np.where(hits.axis == 0, local[2], local[0]) - slide[0]) * TEXELS_PER_METRE)
        v = _mirrored((np.where(hits.axis == 1, local[2], local[1]) - slide[1]) * TEXELS_PER_METRE)
        atlas, ranks = _atlas(self.seed)

        def paint(sheet: np.ndarray) -> np.ndarray:
            return cv2.remap(atlas, u, v + (sheet % _TEXTURES).astype(np.float32) * SIDE, cv2.INTER_LINEAR)

        sheet = surface + hits.box
        image = paint(sheet)
        if share := view.fault.size_of("morph"):
            rank = cv2.remap(ranks, u, v, cv2.INTER_LINEAR)
            blend = ((share - rank) * 20).clip(0, 1) * np.float32(np.clip(view.phase * 2 - 0.5, 0, 1))
            image = cv2.blendLinear(image, paint(sheet + 1), 1 - blend, blend)
        if (share := view.fault.size_of("cut")) and view.phase > 0.5:
            other = Scene(self.seed + 1, self.flat).draw(View(view.rotation, view.position, view.focal, view.size))
            image[:, : round(share * width)] = other[:, : round(share * width)]
        return image

    def depth(self, view: View) -> np.ndarray:
        """(H, W) camera z."""
        return self._cast(view, *_pixel_grid(view.size)).depth

    def follow(self, points: np.ndarray, start: View, end: View) -> tuple[np.ndarray, np.ndarray]:
        """Where the texture at `points` (N, 2) in one view is in another, and whether it is in sight there."""
        hits = self._cast(start, points[:, 0], points[:, 1])
        world = hits.point + (self._boxes(end.phase) - self._boxes(start.phase))[hits.box, 0].T
        slide = (self._slides(end) - self._slides(start))[:, hits.box * 3 + hits.axis]
        each = np.arange(len(points))
        world[np.where(hits.axis == 0, 2, 0), each] += slide[0]
        world[np.where(hits.axis == 1, 2, 1), each] += slide[1]

        seen = end.intrinsics @ end.rotation @ (world - end.position[:, None])
        x, y = straight = seen[:2] / seen[2]
        for _ in range(12):  # The warp is gentle, so this settles on its inverse.
            x, y = straight - end.shift(x, y)
        inside = (x >= 0) & (x <= end.size[0] - 1) & (y >= 0) & (y <= end.size[1] - 1) & (seen[2] > 0)
        return np.column_stack([x, y]), inside & (self._cast(end, x, y).depth > seen[2] * 0.99)

    @cached_property
    def _fixed_boxes(self) -> np.ndarray:
        if self.flat:
            return np.array([[[-60, -60, -60], [60, 60, 6]]], np.float32)
        rng = np.random.default_rng([self.seed, 1])
        boxes = [[[-5.0, -2.6, -6.0], [5.0, _FLOOR, 9.0]]]
        for x in (-2.8, -0.6, 1.8):
            left, near = x + rng.uniform(-0.4, 0.4), rng.uniform(4.2, 6.8)
            wide, tall, deep = rng.uniform(0.9, 1.4), rng.uniform(1.0, 2.6), rng.uniform(0.8, 1.4)
            boxes.append([[left, _FLOOR - tall, near], [left + wide, _FLOOR, near + deep]])
        return np.array(boxes, np.float32)

    def _boxes(self, phase: float) -> np.ndarray:
        """(boxes, 2, 3): the low and high corners. The first is the room, which is seen from inside."""
        if not self.subject:
            return self._fixed_boxes
        left = 1.2 - 3.0 * phase
        person = [[[left, _FLOOR - 1.8, 3.5], [left + 0.6, _FLOOR, 3.8]]]
        return np.concatenate([self._fixed_boxes, np.array(person, np.float32)])

    def _slides(self, view: View) -> np.ndarray:
        """(2, surfaces): how far each texture has slid along its face."""
        angles = np.random.default_rng([self.seed, 2]).uniform(0, 2 * np.pi, 3 * len(self._boxes(0)))
        reach = _FULL_DRIFT * view.fault.size_of("drift") * view.phase
        return (reach * np.stack([np.cos(angles), np.sin(angles)])).astype(np.float32)

    def _cast(self, view: View, x: np.ndarray, y: np.ndarray) -> _Hits:
        dx, dy = view.shift(x, y)
        x, y = (x + dx - view.size[0] / 2) / view.focal, (y + dy - view.size[1] / 2) / view.focal
        rays = np.stack([a * x + b * y + c for a, b, c in view.rotation.T.tolist()], dtype=np.float32)
        spread = (3,) + (1,) * x.ndim
        origin = view.position.astype(rays.dtype).reshape(spread)
        inverse = 1 / np.where(rays == 0, 1e-9, rays)
        for index, corners in enumerate(self._boxes(view.phase)):
            low, high = ((corner.reshape(spread) - origin) * inverse for corner in corners)
            leave = np.maximum(low, high)
            if index == 0:
                crossings, depth = leave, leave.min(axis=0)
                box = np.zeros(depth.shape, np.intp)
                continue
            enter = np.minimum(low, high)
            front = enter.max(axis=0)
            hit = (front > 0) & (front < leave.min(axis=0)) & (front < depth)
            np.copyto(crossings, enter, where=hit)
            np.copyto(depth, front, where=hit)
            box[hit] = index
        axis = np.where(crossings[0] == depth, 0, np.where(crossings[1] == depth, 1, 2))
        return _Hits(depth, origin + rays * depth, box, axis)


def _pixel_grid(size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    return np.arange(size[0], dtype=np.float32)[None], np.arange(size[1], dtype=np.float32)[:, None]


def _mirrored(texels: np.ndarray) -> np.ndarray:
    period = 2 * (SIDE - 1)
    return np.abs(texels - period * np.rint(texels / period))


@lru_cache(maxsize=4)
def _atlas(seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The textures, one below the other, and a smooth map in 0..1 of the order in which texels morph."""
    rng = np.random.default_rng([seed, 0])
    sheets = np.concatenate([texture(rng) for _ in range(_TEXTURES)])
    ranks = smooth_noise(rng, 10).ravel().argsort().argsort().reshape(SIDE, SIDE) / SIDE**2
    return sheets, (ranks * 0.95).astype(np.float32)
