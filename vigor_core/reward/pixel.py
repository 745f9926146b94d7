"""The paper's pixel baseline: each frame against the point cloud rendered into it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..geometry.cloud import rerendered
from ..geometry.types import Backend, DepthMaps
from ..models.networks import Network
from ..util.errors import VigorError
from ..util.files import short_hash
from ..util.progress import Progress, silent, sub_progress
from ..video.clip import Clip
from ..video.windows import windows_of
from .perceptual import lpips_distance
from .pointwise import KEY_FRAMES
from .protocol import Inspection, PointsListener, RewardModel
from .score import Score
from .summary import lower_is_better

_LEAST_COVERAGE = 0.05


@dataclass(frozen=True, eq=False)
class Rendering:
    """A frame as some geometry draws it, beside the frame itself."""

    image: np.ndarray
    actual: np.ndarray
    covered: np.ndarray
    """(H, W) false in the holes."""
    frozen: bool = False
    """Whether the frames that it was drawn from are all the same."""

    @property
    def coverage(self) -> float:
        return float(self.covered.mean())

    @property
    def usable(self) -> bool:
        return self.coverage >= _LEAST_COVERAGE

    @property
    def filled(self) -> np.ndarray:
        return np.where(self.covered[..., None], self.image, self.actual)

    def mse(self) -> float:
        return float(np.mean(((self.image[self.covered].astype(float) - self.actual[self.covered]) / 255) ** 2))

    def lpips(self, network: Network) -> float:
        """Holes are filled from the frame, then left out of the average."""
        return lpips_distance(network, self.filled, self.actual) / self.coverage


def renderings(backend: Backend, clip: Clip, progress: Progress = silent) -> Iterator[Rendering]:
    """Each key frame, drawn from the other key frames' points."""
    for window, step in windows_of(clip, KEY_FRAMES, KEY_FRAMES, progress):
        geometry = backend.estimate(window, sub_progress(step, 0, 0.5)).off_device()
        if not isinstance(geometry.depth, DepthMaps):
            raise VigorError("The pixel reward needs depth maps. Use VGGT or Depth Anything 3 as its back end.")
        for index, (image, covered) in enumerate(rerendered(geometry, geometry.depth)):
            yield Rendering(image, window.key_frames[index].rgb, covered, window.frames[0] is window.frames[-1])
            step(0.5 + 0.5 * (index + 1) / len(window.keys))


@dataclass(frozen=True)
class PixelReward(RewardModel):
    """MSE + LPIPS. Holes count as coverage, not as error. As in the paper, stillness wins."""

    backend: Backend
    lpips: Network

    @property
    def name(self) -> str:
        return f"pixel reprojection; {self.backend.name}; {self.lpips.name}"

    @property
    def fingerprint(self) -> str:
        return short_hash(self.name, self.backend.fingerprint, self.lpips.fingerprint)

    @property
    def depth_backend(self) -> Backend | None:
        return self.backend if self.backend.has_depth_maps else None

    def inspect(self, clip: Clip, progress: Progress = silent, listener: PointsListener | None = None) -> Inspection:
        return Inspection(self.score(clip, progress))

    def score(self, clip: Clip, progress: Progress = silent) -> Score:
        errors, coverage, frozen = [], [], True
        for rendering in renderings(self.backend, clip, progress):
            frozen &= rendering.frozen
            coverage.append(rendering.coverage)
            if rendering.usable:
                errors.append((rendering.mse(), rendering.lpips(self.lpips)))
        if len(errors) < len(coverage) / 2:
            return Score(0.0, "unscorable", self.name, coverage=float(np.mean(coverage)))
        mse, lpips = np.mean(errors, axis=0).tolist()
        return Score(
            lower_is_better(mse + lpips, 0.3),
            "static" if frozen else "ok",
            self.name,
            coverage=float(np.mean(coverage)),
            measures={"mse": mse, "lpips": lpips},
        )
