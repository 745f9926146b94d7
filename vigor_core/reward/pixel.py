"""The paper's pixel baseline: each frame against the point cloud rendered into it."""

from dataclasses import dataclass

import numpy as np

from ..errors import VigorError
from ..geometry.cloud import rerendered
from ..geometry.networks import Network
from ..geometry.types import Backend, DepthMaps
from ..progress import Progress, portion, silent
from ..video.clip import Clip
from ..video.windows import windows_of
from .perceptual import lpips_distance
from .pointwise import KEY_FRAMES
from .score import Score
from .summary import lower_is_better

_LEAST_COVERAGE = 0.05


@dataclass(frozen=True)
class PixelReward:
    """MSE + LPIPS. Holes count as coverage, not as error. As in the paper, stillness wins."""

    backend: Backend
    lpips: Network

    @property
    def name(self) -> str:
        return f"pixel reprojection; {self.backend.name}; {self.lpips.name}"

    def score(self, clip: Clip, progress: Progress = silent) -> Score:
        errors, coverage, frozen = [], [], True
        for window, step in windows_of(clip, KEY_FRAMES, KEY_FRAMES, progress):
            geometry = self.backend.estimate(window, portion(step, 0, 0.5)).off_device()
            if not isinstance(geometry.depth, DepthMaps):
                raise VigorError("The pixel reward needs depth maps. Use VGGT or Depth Anything 3 as its back end.")
            frozen &= window.frames[0] is window.frames[-1]
            for index, (image, covered) in enumerate(rerendered(geometry, geometry.depth)):
                coverage.append(float(covered.mean()))
                if coverage[-1] >= _LEAST_COVERAGE:
                    actual = window.key_frames[index].rgb
                    mse = np.mean(((image[covered].astype(float) - actual[covered]) / 255) ** 2)
                    # Holes are filled from the frame, then left out of the average.
                    filled = np.where(covered[..., None], image, actual)
                    errors.append((mse, lpips_distance(self.lpips, filled, actual) / coverage[-1]))
                step(0.5 + 0.5 * (index + 1) / len(window.keys))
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
