"""A synthetic causal generator on the scene renderer. Its seeds plant faults and vary the camera's speed."""

from dataclasses import dataclass, field

import numpy as np

from vigor_core import Fault, Scene
from vigor_core.search.generator import FrameLayout
from vigor_core.synthetic.shots import camera
from vigor_core.video.clip import working_frames

SIZE = (296, 168)


@dataclass(frozen=True)
class State:
    """Where a block leaves the camera, and the size of the warp that it carries."""

    travel: float
    fault: float


def draw(seed, index):
    """A block's speed and fault size, independent of each other. Half of all blocks are sound."""
    rng = np.random.default_rng([seed, index])
    return rng.uniform(0.3, 1.7), rng.uniform(0.1, 0.6) * rng.integers(2)


@dataclass(frozen=True)
class SceneGenerator:
    """Image to video: the first frame is given. Each block's warp fades in over its frames, and out over the next's."""

    scene: Scene
    move: str
    layout: FrameLayout = FrameLayout(5, given=1, stride=2)
    draw: object = draw
    _frames: dict = field(default_factory=dict)

    def grow(self, parent, seed, progress):
        speed, fault = self.draw(seed, 0 if parent is None else parent.index + 1)
        return State(self._before(parent).travel + speed * 0.6 / self.layout.blocks, fault)

    def frames(self, block, progress):
        before, stride = self._before(block.parent), self.layout.stride
        key = block.index, before, block.latent
        if key not in self._frames:
            first, images = block.index * stride + bool(block.index), []
            for index in range(first, (block.index + 1) * stride + 1):
                share = index / stride - block.index
                travel = before.travel + share * (block.latent.travel - before.travel)
                fault = Fault("warp", before.fault + share * (block.latent.fault - before.fault))
                phase = index / (self.layout.blocks * stride)
                images.append(self.scene.draw(camera(self.move, travel, SIZE, fault, phase)))
            self._frames[key] = working_frames(images, first)
        return self._frames[key]

    def retain(self, tips):
        """It keeps every frame, since searches of several budgets share them."""

    def _before(self, parent):
        return State(-0.3, 0.0) if parent is None else parent.latent

    def truth(self, path):
        """The path's mean fault size, and how far its camera travelled."""
        blocks = path.tip.chain()
        return np.mean([block.latent.fault for block in blocks]), blocks[-1].latent.travel - self._before(None).travel
