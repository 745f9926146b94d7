"""The subject finder: DETR puts a box around each person, animal and vehicle, and SAM 2.1 finds its outline."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.functional import interpolate, max_pool2d
from torchvision.transforms.functional import normalize

from ...models.downloads import DETR_RELEASES, SAM2_RELEASES
from ...models.networks import Network, Weights, best_device, load_strictly, read_weights
from ...util.errors import MissingPackageError
from ...util.files import AnyPath
from ...util.packages import install_command, optional_imports
from ...util.progress import Progress, with_progress
from ...video.clip import Frame
from .detr import detr_from_weights

_SUBJECTS = [*range(1, 10), *range(16, 26)]  # COCO's person and vehicles, then its animals.
_LIKELY, _MOST_SUBJECTS = 0.5, 24
_OUTLINE_SIDE = 512  # Half of what SAM 2.1 was trained on: five times as fast, and as fine as the tracker's patches.
_MARGIN = 3  # Pixels, for hair and motion blur.
_IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_WORKING_BYTES = 2**30


@dataclass(frozen=True, eq=False)
class DetrSamFinder:
    network: Network
    """A ModuleDict of `detector` and `segmenter`."""

    @property
    def name(self) -> str:
        return self.network.name

    @property
    def fingerprint(self) -> str:
        return self.network.fingerprint

    def find(self, frames: Sequence[Frame], progress: Progress) -> list[np.ndarray]:
        module, found = self.network.ready(_WORKING_BYTES), []
        for frame, step in with_progress(frames, progress):
            found.append(_subjects(module, normalize(self.network.images([frame.rgb])[0], *_IMAGENET)))
            step(1.0)
        return found


@torch.no_grad()
def _subjects(module: Any, image: torch.Tensor) -> np.ndarray:
    probabilities, boxes = module.detector(image)
    # Summed, since it does not matter whether an animal is a dog or a bear.
    likelihood, best = probabilities[:, _SUBJECTS].sum(dim=1).topk(_MOST_SUBJECTS)
    boxes = boxes[best[likelihood > _LIKELY]]
    if not len(boxes):
        return np.zeros(image.shape[1:], bool)
    square = interpolate(image[None], (_OUTLINE_SIDE, _OUTLINE_SIDE), mode="bilinear")
    found = module.segmenter(pixel_values=square, input_boxes=boxes[None] * _OUTLINE_SIDE, multimask_output=False)
    logits = interpolate(found.pred_masks[0].amax(dim=0, keepdim=True), image.shape[1:], mode="bilinear")
    return max_pool2d(logits, 2 * _MARGIN + 1, 1, _MARGIN)[0, 0].gt(0).cpu().numpy()


def check_transformers() -> None:
    """Before any download."""
    with optional_imports():
        import transformers

    if not hasattr(transformers, "Sam2Model"):
        raise MissingPackageError(
            "The subject finder needs transformers 4.56 or later. Update it, then start again:\n"
            + install_command("transformers>=4.56")
        )


def _sam_from_weights(weights: Weights, wrong: str) -> torch.nn.Module:
    import transformers

    config: Any = transformers.Sam2Config()  # Its defaults are those of the tiny model.
    config.prompt_encoder_config.image_size = _OUTLINE_SIDE
    config.vision_config.backbone_feature_sizes = [[_OUTLINE_SIDE // stride] * 2 for stride in (4, 8, 16)]
    with torch.random.fork_rng(devices=[]):
        module = transformers.Sam2Model(config)
    # The file also holds the video model's memory, which single frames do not use.
    parts = {key.partition(".")[0] for key in module.state_dict()}
    load_strictly(module, {key: value for key, value in weights.items() if key.partition(".")[0] in parts}, wrong)
    return module


def load_subject_finder(
    detector: AnyPath | None = None, segmenter: AnyPath | None = None, device: torch.device | None = None
) -> DetrSamFinder:
    """From the two checkpoints. One that is not named is downloaded into Hugging Face's cache."""
    check_transformers()
    module = torch.nn.ModuleDict()
    for part, named, (release,), build in (
        ("detector", detector, DETR_RELEASES, detr_from_weights),
        ("segmenter", segmenter, SAM2_RELEASES, _sam_from_weights),
    ):
        path = release.fetch() if named is None else Path(named)
        module[part] = build(
            read_weights(path), f"'{path.name}' is not the {part}. Use {release.file} of {release.repository}."
        )
    return DetrSamFinder(Network("DETR and SAM 2.1", module, device or best_device()))
