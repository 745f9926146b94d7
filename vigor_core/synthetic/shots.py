"""Camera moves through a rendered scene: clips whose cameras, depth and tracks are known."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import cv2
import numpy as np

from ..util.errors import VigorError
from ..util.progress import Progress, silent
from .faults import Fault
from .scene import Scene, View

Move = Literal["orbit", "truck", "forward", "pan", "zoom", "locked"]
MOVES: tuple[Move, ...] = get_args(Move)
MAX_SPEED = 2.0


def camera(move: Move, travel: float, size: tuple[int, int], fault: Fault = Fault(), phase: float = 0.0) -> View:
    """The view after `travel` along a move. A clip at normal speed travels from -0.5 to 0.5."""
    position, yaw, focal = np.zeros(3), 0.0, 0.8 * max(size)
    if move == "orbit":
        yaw = -0.45 * travel
        position = 6.0 * np.array([-np.sin(yaw), -0.05 * travel, 1 - np.cos(yaw)])
    elif move == "truck":
        position = np.array([1.6 * travel, 0.0, 0.0])
    elif move == "forward":
        position = np.array([0.0, 0.0, 2.4 * travel])
    elif move == "pan":
        yaw = 0.3 * travel
    elif move == "zoom":
        focal *= 1.6**travel
    return View(cv2.Rodrigues(np.array([0.0, -yaw, 0.0]))[0], position, focal, size, fault, phase)


@dataclass(frozen=True)
class Shot:
    """A clip of a scene. `scene.depth` and `scene.follow` give the truth for its `views`."""

    scene: Scene = Scene()
    move: Move = "orbit"
    speed: float = 1.0
    fault: Fault = Fault()
    frames: int = 49
    size: tuple[int, int] = (518, 294)

    def __post_init__(self) -> None:
        if self.move not in MOVES or not 0 <= self.speed <= MAX_SPEED or self.frames < 2:
            raise VigorError(
                f"A shot needs a move out of {', '.join(MOVES)}, a speed from 0 to {MAX_SPEED:g}, and two frames."
            )

    @cached_property
    def views(self) -> list[View]:
        phases = np.linspace(0, 1, self.frames).tolist()
        return [camera(self.move, self.speed * (phase - 0.5), self.size, self.fault, phase) for phase in phases]

    def render(self, progress: Progress = silent) -> np.ndarray:
        """(frames, H, W, 3) uint8."""
        images = np.empty((self.frames, self.size[1], self.size[0], 3), np.uint8)
        for index, view in enumerate(self.views):
            images[index] = self.scene.draw(view)
            progress((index + 1) / self.frames)
        return images
